"""Which key reaches which server."""

import pytest
import toy
from chat_server import ChatServer

from wellspoken.generation.systems import credentials

OPENAIS = {
    "OPENAI_API_KEY": "secret-key",
    "OPENAI_ORG_ID": "secret-org",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: secret-header",
}


@pytest.fixture
def servers(server, monkeypatch):
    """A baseline, a rival and a judge, with all of OpenAI's variables set."""
    for name, value in OPENAIS.items():
        monkeypatch.setenv(name, value)
    rival, judge = ChatServer(), ChatServer()
    rival.answer, judge.answer = lambda _: "the cat purrs", lambda _: "Tie"
    yield server, rival, judge
    rival.close()
    judge.close()


@pytest.fixture
def compare(wellspoken, servers, toy_files, tmp_path):
    data = toy.write(tmp_path / "test.jsonl", toy.records(3))
    vectors = "--vectors", toy_files.vectors, "--similarity-model", toy_files.vectors
    first, second, judge = (each.url for each in servers)
    return lambda *flags: wellspoken(
        "compare", first, second, "--judge-model", judge, "--data", data, *vectors, *flags
    )


def secrets(server):
    assert server.requests
    values = {value for headers in server.headers for value in headers.values()}
    return {value.removeprefix("Bearer ") for value in values if "secret" in value}


def test_openais_variables_reach_no_other_server(compare, servers):
    assert compare()[0] == 0
    assert list(map(secrets, servers)) == [set(), set(), set()]


def test_each_server_gets_its_own_key_alone(compare, servers, monkeypatch):
    first, second, judge = servers
    monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
    monkeypatch.setenv("WELLSPOKEN_API_KEYS", f"{first.url}=secret-1 {second.url}=secret-unused")

    assert compare("--api-key", f"{second.url.removesuffix('/v1')}=secret-2==")[0] == 0

    assert (secrets(first), secrets(second)) == ({"secret-1"}, {"secret-2=="})
    assert secrets(judge) == {"secret-key", "secret-org", "secret-project", "secret-header"}


def test_a_key_that_names_none_of_several_servers_is_refused_before_any_is_asked(compare, servers):
    code, _, said = compare("--api-key", "secret-whose")
    assert code == 2 and "--api-key URL=KEY" in said and "secret" not in said
    assert not any(each.headers for each in servers)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://API.openai.com:443/v1", "openai"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.org/v1", None),
        ("https://api.openai.com@example.org/v1", None),
        ("https://gateway.example/a/v1", "for-a"),
        ("https://gateway.example/ab/v1", None),
        ("http://gateway.example/a/v1", None),
    ],
)
def test_a_key_needs_the_same_scheme_host_port_and_path(url, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert credentials.key_for(url, {"https://gateway.example/a": "for-a"}) == key


def test_a_key_for_another_provider_does_not_go_to_openai(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://other.example/v1")
    assert credentials.key_for("https://api.openai.com/v1", None) is None


def test_only_loopback_counts_as_this_machine():
    here = ["localhost:80", "LOCALHOST", "127.0.0.1:1", "127.8.0.1", "[::1]:8000"]
    elsewhere = ["example.org", "localhost.example.org", "localhost@example.org", "192.0.2.1"]
    assert all(credentials.is_on_this_machine(f"http://{host}/v1") for host in here)
    assert not any(credentials.is_on_this_machine(f"http://{host}/v1") for host in elsewhere)
