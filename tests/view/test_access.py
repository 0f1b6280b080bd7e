import pytest
from fastapi.testclient import TestClient

from floortrack.common.errors import InputError
from floortrack.tracker.service.web.access import Access

TOKEN = "correct-horse"
PRIVATE = ["/", "/view/live", "/view/layout?scene=s", "/api/scenes", "/openapi.json"]
OPEN = ["/healthz", "/readyz", "/metrics"]


def client(site, *bind_host, **access):
    return TestClient(site.app(*bind_host, **access), base_url="http://127.0.0.1:8080")


def statuses(client, paths=PRIVATE, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {client.get(path, headers=headers).status_code for path in paths}


@pytest.mark.parametrize(
    ("host", "access", "status", "warns"),
    [
        ("127.0.0.1", {}, 200, False),
        ("::1", {}, 200, False),
        ("localhost", {}, 200, False),
        ("127.0.0.1", {"token": TOKEN}, 401, False),
        ("0.0.0.0", {}, 403, True),
        ("::", {}, 403, True),
        ("", {}, 403, True),
        ("tracker.example", {"token": " "}, 403, True),
        ("0.0.0.0", {"public": True}, 200, True),
        ("0.0.0.0", {"token": TOKEN}, 401, False),
        ("0.0.0.0", {"token": TOKEN, "public": True}, 401, False),
    ],
)
def test_what_a_stranger_gets(site, host, access, status, warns):
    stranger = client(site, host, **access)
    assert statuses(stranger) == {status}
    assert statuses(stranger, OPEN) == {200}
    assert bool(Access(host, **access).warning) == warns


def test_only_the_token_opens_the_data(site):
    user = client(site, "0.0.0.0", token=TOKEN)
    assert statuses(user, authorization=f"bearer {TOKEN}", host="tracker.example") == {200}
    for wrong in ("Bearer", f"Bearer {TOKEN}x", TOKEN, f"Basic {TOKEN}", "Bearer é".encode()):
        assert statuses(user, authorization=wrong) == {401}
    assert statuses(user, [f"/api/scenes?token={TOKEN}", "/metrics/", "/healthz%3F"]) == {401}


def test_signing_in_sets_a_cookie_that_is_not_the_token(site):
    user = client(site, token=TOKEN)
    assert user.post("/view/session", headers={"authorization": "Bearer no"}).status_code == 401
    reply = user.post("/view/session", headers={"authorization": f"Bearer {TOKEN}"})
    assert TOKEN not in reply.headers["set-cookie"] and "HttpOnly" in reply.headers["set-cookie"]
    assert statuses(user) == {200}
    assert statuses(user, sec_fetch_site="same-site") == {403}
    cookie = reply.headers["set-cookie"].split(";")[0]
    assert statuses(client(site, token="another"), cookie=cookie) == {401}


@pytest.mark.parametrize(
    ("host", "access", "status"),
    [
        ("localhost:8080", {}, 200),
        ("[::1]:8080", {}, 200),
        ("rebound.example:8080", {}, 403),
        ("127.0.0.1.rebound.example", {}, 403),
        ("rebound.example", {"public": True}, 403),
        ("[", {"public": True}, 403),
        ("tracker:8080", {}, 403),
        ("tracker:8080", {"public": True}, 200),
        ("Floor.Example.", {"hosts": ["floor.example:443"]}, 200),
    ],
)
def test_without_a_token_foreign_host_names_are_refused(site, host, access, status):
    assert statuses(client(site, **access), host=host) == {status}


def test_other_sites_may_link_here_but_not_read(site):
    user = client(site)
    assert statuses(user, origin="http://other.example") == {403}
    assert statuses(user, origin="null") == {403}
    assert statuses(user, origin="http://127.0.0.1:8080") == {200}
    assert statuses(user, sec_fetch_site="cross-site", sec_fetch_dest="iframe") == {403}
    assert statuses(user, sec_fetch_site="cross-site", sec_fetch_dest="document") == {200}
    headers = user.get("/").headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert headers["cross-origin-resource-policy"] == "same-origin"
    assert headers["cache-control"] == "no-store"


def test_an_unusable_token_is_refused_without_being_repeated():
    with pytest.raises(InputError, match="printable ASCII") as error:
        Access("0.0.0.0", "sécret")
    assert "cret" not in str(error.value)
