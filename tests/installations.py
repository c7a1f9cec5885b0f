"""Runs an installed cbsqa as a user's shell would."""

import os
import subprocess
from contextlib import contextmanager

import requests


class Shell:
    def __init__(self, folder, environment, **variables):
        """`environment` is the folder of a virtual environment, which need not exist yet."""
        path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.folder = folder
        self.variables = os.environ | {"PATH": path, "PYTHONPATH": "", "PIP_COMPILE": "0"} | variables

    def attempt(self, *command):
        return subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)

    def run(self, *command):
        result = self.attempt(*command)
        assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
        return result.stdout

    @contextmanager
    def serving(self, *command):
        """Gives a function that gets a path from the server. A free port replaces the default one."""
        options = {"cwd": self.folder, "env": self.variables, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, "--port", "0"], **options) as server:
            try:
                url = server.stdout.readline().removeprefix("Serving on ").strip().rstrip("/")
                yield lambda path, **fields: requests.get(url + path, fields, timeout=60)
            finally:
                server.kill()
