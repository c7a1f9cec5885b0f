"""`cbsqa mcp`, through the SDK's client."""

import json
import os

import anyio
from mcp import Client, StdioServerParameters
from web_support import BREDA, CBSQA, QUESTION

from cbsqa.web.mcp_server import MAX_LISTED, create_server
from cbsqa.web.options import ServerOptions
from cbsqa.web.service import Service


def converse(server, *calls):
    """The tools' names, and the result of each call. The client checks results against the output schemas."""

    async def talk():
        async with Client(server) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            return names, [await client.call_tool(*call) for call in calls]

    return anyio.run(talk)


def test_an_assistant_gets_the_cell_over_standard_input_and_output(demo):
    arguments = [*CBSQA[1:], "mcp", "--demo", "--model", "greedy"]
    names, (asked, followed, tables, members, ran) = converse(
        StdioServerParameters(command=CBSQA[0], args=arguments, env=dict(os.environ)),
        ("ask", {"question": QUESTION}),
        ("ask", {"question": "en in 2019?", "context": BREDA}),
        ("search_tables", {"q": "werkloosheid", "limit": 1}),
        ("search_members", {"table": "DEMO1", "dimension": "RegioS", "q": "breda"}),
        ("run", {"expression": BREDA}),
    )
    assert names == {"ask", "run", "search_tables", "describe_table", "search_members"}
    assert asked.structured_content == json.loads(asked.content[0].text) == demo.ask(QUESTION).to_dict()
    assert followed.structured_content["period"] == "2019"
    assert [table["id"] for table in tables.structured_content["tables"]] == ["DEMO3"]
    assert members.structured_content["members"][0]["code"] == "GM0758"
    assert ran.structured_content["cells"] == asked.structured_content["cells"]


def test_bad_calls_say_why(demo):
    causes = {
        "question": ("ask", {}),
        "never closed": ("run", {"expression": "(VALUE"}),
        "NOPE": ("describe_table", {"table": "NOPE"}),
        "Unknown tool": ("give_feedback", {}),
    }
    _, results = converse(create_server(Service(demo, ServerOptions())), *causes.values())
    for cause, result in zip(causes, results, strict=True):
        assert result.is_error
        assert cause in result.content[0].text


def test_a_long_result_is_cut_and_says_so(demo):
    monthly = "(VALUE DEMO3 (MSR (Percentage)) (DIM Perioden ((LEVEL month))))"
    _, (result,) = converse(create_server(Service(demo, ServerOptions())), ("run", {"expression": monthly}))
    assert len(result.structured_content["rows"]) == MAX_LISTED
    assert f"`rows` lists only the first {MAX_LISTED} of 120." in result.structured_content["notes"]
