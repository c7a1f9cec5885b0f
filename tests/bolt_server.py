"""A real Bolt server for the tests, on loopback: ArcadeDB. `scripts/install-bolt-server` installs it."""

import os
from pathlib import Path

import neo4j
import pytest
from servers import Server, _if_installed, free_port

from cbsqa.sources.graphs.cypher_text import escaped

HOME = Path(os.environ.get("CBSQA_ARCADEDB", "/opt/cbsqa-arcadedb")) / "arcadedb_embedded"


class ArcadeDB(Server):
    user, password, databases = "root", "only-for-tests", ("films", "pets")
    installed = HOME.is_dir()

    def __init__(self, folder):
        http_port, bolt_port = free_port(), free_port()
        self.url = f"bolt://127.0.0.1:{bolt_port}"
        settings = {
            "server.rootPath": folder,
            "server.rootPassword": self.password,
            "server.defaultDatabases": ";".join(f"{name}[]" for name in self.databases),
            "server.httpIncomingHost": "127.0.0.1",
            "server.httpIncomingPort": http_port,
            "server.plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
            "bolt.host": "127.0.0.1",
            "bolt.port": bolt_port,
        }
        command = [HOME / "jre" / "bin" / "java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        command += [f"-Darcadedb.{name}={value}" for name, value in settings.items()]
        command += ["-cp", f"{HOME}/jars/*", "com.arcadedb.server.ArcadeDBServer"]
        super().__init__(folder, command, f"http://127.0.0.1:{http_port}/api/v1/ready")

    def load(self, document, database):
        """Replaces a database's graph by one in the JSON form."""
        with neo4j.GraphDatabase.driver(self.url, auth=(self.user, self.password)) as driver:

            def write(text, **parameters):
                return driver.execute_query(text, parameters, database_=database).records

            write("MATCH (n) DETACH DELETE n")
            ids = {}
            for node in document["nodes"]:
                text = f"CREATE (n:{escaped(node['label'])}) SET n = $own RETURN elementId(n)"
                ids[node["id"]] = write(text, own=node["properties"])[0][0]
            for link in document["relationships"]:
                text = "MATCH (a), (b) WHERE elementId(a) = $start AND elementId(b) = $stop "
                text += f"CREATE (a)-[r:{escaped(link['type'])}]->(b) SET r = $own"
                write(text, start=ids[link["start"]], stop=ids[link["end"]], own=link["properties"])


@pytest.fixture(scope="session")
def bolt_server():
    with _if_installed(ArcadeDB) as server:
        yield server
