import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchive.schema import privacy
from benchive.schema.privacy import scrub


@pytest.fixture(autouse=True)
def be(monkeypatch):
    def become(user, host, home):
        monkeypatch.setattr(privacy.getpass, "getuser", lambda: user)
        monkeypatch.setattr(privacy.platform, "node", lambda: host)
        monkeypatch.delenv("SUDO_USER", raising=False)
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("USERPROFILE", home)
        privacy._rules.cache_clear()

    become("quillon", "rack7n3.hpc.example.org", "/gpfs/people/quillon")
    yield become
    privacy._rules.cache_clear()


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("/gpfs/people/quillon/.cache/a.cl:3: error", "~/.cache/a.cl:3: error"),
        ("-I/gpfs/people/quillon/inc -I/root/inc -I/home/bo/inc", "-I~/inc -I~/inc -I~/inc"),
        ("/tmp/pocl_quillon_1 on RACK7N3-ib", "/tmp/pocl_<user>_1 on <host>-ib"),
        ("quillon@rack7n3.hpc.example.org", "<user>@<host>"),
        ("rack7n3.ib.example.org is down", "<host> is down"),
        ("ld: /lustre/home2/users/ann/lib/x.so", "ld: ~/lib/x.so"),
        ("file:///Users/ann.lee/x", "file://~/x"),
        ("/mnt/c/Users/Ann Lee/x", "~/x"),
        (r"C:\Users\Ann Lee\AppData\k.cl", r"~\AppData\k.cl"),
        (r'"c:\\users\\ann\\k.cl"', r'"~\\k.cl"'),
        ("ether 0c:42:A1:00:9f:3e, 0C-42-A1-00-9F-3E", "ether <mac>, <mac>"),
        ("enx0c42a1009f3e", "enx<mac>"),
        ("GPU-5c1f0e7a-9b2d-4c3e-8f10-a1b2c3d4e5f6", "GPU-<uuid>"),
        ("Unique ID: 0x9f3e0c42a1005c1f", "Unique ID: <uuid>"),
        ("Serial Number    : 1320921012345", "Serial Number    : <serial>"),
        ('{"board_serial": "PF3K9X2A"}', '{"board_serial": "<serial>"}'),
        ("no route to 10.1.2.3.", "no route to <ip>."),
        ("driver failed on 54.12.3.4", "driver failed on <ip>"),
        ("version 2 at 192.168.1.20", "version 2 at <ip>"),
        ("ip_address=8.8.4.4 3.5.7.9:9000 s3://1.2.3.4/b", "ip_address=<ip> <ip>:9000 s3://<ip>/b"),
        ("[2001:db8::7]:80 fe80::1%eth0", "[<ip>]:80 <ip>%eth0"),
        ("on ip-172-31-4-9", "on <host>"),
    ],
)
def test_personal_details_go(text, clean):
    assert scrub(text) == clean
    assert scrub(clean) == clean


@pytest.mark.parametrize(
    "text",
    [
        "31.0.101.4502",
        "10.18.10.3496",
        "2.0.1.0",
        "10.3.7.77",
        "nvidia-curand==10.3.7.77 cudnn@8.9.2.26",
        "Driver version  : 10.0.1.35 (Linux x64)",
        "VBIOS 96.00.74.00.01",
        "5.15.167.4-microsoft-standard-WSL2",
        "0000:3b:00.0 00000000:3B:00.0",
        "2024-01-02 10:11:12 2024:10:11",
        "f32::add std::abs gfx942:sramecc+:xnack-",
        "serial: 123456.7 ms, serial_sum=1234567",
        "https://example.org/users/guide/home/index",
        "/usr/lib/root/x /opt/homebrew/bin quillons",
    ],
)
def test_lookalikes_stay(text):
    assert scrub(text) == text


@pytest.mark.parametrize("name", ["root", "gpu", "ubuntu", "test", "h100", "Tesla"])
def test_an_ordinary_name_goes_only_where_it_is_called_one(be, name):
    be(name, name, "/")
    prose = f"the {name} case, {name}.memory and /sys/{name}/x"
    assert scrub(prose) == prose
    assert scrub(f"{name}@{name}: hostname: {name}") == "<user>@<host>: hostname: <host>"
    assert scrub(f"Linux {name} 6.8.0 /scratch/{name}/a") == "Linux <host> 6.8.0 /scratch/<user>/a"


def test_a_home_that_begins_like_ours_goes_whole(be):
    be("ann", "box", "/home/ann")
    assert scrub("/home/ann.smith/x /home/anna/x") == "~/x ~/x"


@given(st.ip_addresses(v=4) | st.ip_addresses(network="2001:db8::/32"), st.uuids())
def test_any_address_and_uuid_go(address, uuid):
    assert scrub(f"connecting to {address} for {uuid}") == "connecting to <ip> for <uuid>"


@given(st.lists(st.integers(0, 9999), min_size=2, max_size=5))
def test_anything_called_a_version_stays(parts):
    text = "Driver version: " + ".".join(map(str, parts))
    assert scrub(text) == text
