"""Generated requests against the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import positive_data_acceptance
from web_support import BREDA, build_odd_index, engine_on

from cbsqa.web.app import create_app
from cbsqa.web.endpoints import API_ROOT, ENDPOINTS
from cbsqa.web.options import ServerOptions


@pytest.fixture(scope="module")
def specification(tmp_path_factory):
    engine = engine_on(build_odd_index(tmp_path_factory.mktemp("schema")))
    app = create_app(engine, ServerOptions(rate_limit="100000/minute"))
    return schemathesis.openapi.from_wsgi("/api/v1/openapi.json", app)


@pytest.mark.parametrize("endpoint", ENDPOINTS, ids=lambda endpoint: f"{endpoint.method} {endpoint.path}")
@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_replies_follow_the_document(specification, endpoint, data):
    operation = specification[API_ROOT + endpoint.path][endpoint.method]
    case = data.draw(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))
    # A schema cannot say which texts are expressions, so a request that fits it may still be refused.
    case.call_and_validate(excluded_checks=[positive_data_acceptance])


@pytest.mark.parametrize(
    ("method", "path", "parts"),
    [
        ("POST", "/run", {"body": {"expression": BREDA}}),
        (
            "POST",
            "/run",
            {"body": {"expression": "(TOP (RegioS) 2 (VALUE DEMO1 (MSR (Prijs)) (DIM RegioS (PV20 PV26))))"}},
        ),
        ("POST", "/feedback", {"body": {"question": "Breda", "expression": BREDA, "verdict": "wrong"}}),
        ("GET", "/tables/{table}", {"path_parameters": {"table": "DEMO2"}}),
        (
            "GET",
            "/tables/{table}/dimensions/{dimension}/members",
            {"path_parameters": {"table": "DEMO2", "dimension": "RegioS"}},
        ),
    ],
)
def test_so_do_the_successes_that_chance_does_not_reach(specification, method, path, parts):
    assert specification[API_ROOT + path][method].Case(**parts).call_and_validate().status_code == 200
