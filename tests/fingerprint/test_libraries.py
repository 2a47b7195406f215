import ctypes
import shutil
import sys

import pytest

from benchive.collector.fingerprint.libraries import library_hash, loaded_library
from benchive.schema.identity import content_hash

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_a_replaced_library_is_never_hashed_as_its_replacement(tmp_path):
    path = tmp_path / "lib driver.so.1"
    shutil.copy(loaded_library(r"^_psutil_linux"), path)
    loaded = content_hash(path.read_bytes())
    assert (loaded_library("^lib driver"), library_hash(path)) == (None, None)
    ctypes.CDLL(str(path))
    assert library_hash(loaded_library("^lib driver")) == loaded
    path.unlink()
    path.write_bytes(b"the upgrade")
    assert loaded_library(r"^lib driver\.so\.1$") == path
    assert library_hash(path) in (loaded, None)  # The old bytes take privilege to reach.


def test_without_privilege_only_the_mapped_file_is_hashed(tree):
    path = tree({"libcuda.so": "code"}) / "libcuda.so"

    def hashed(inode, mark=""):
        maps = f"7f00-7f10 r-xp 00000000 08:01 {inode}   {path}{mark}"
        return library_hash(path, tree({"proc/self/maps": maps}))

    assert hashed(path.stat().st_ino) == content_hash(b"code\n")
    assert hashed(path.stat().st_ino, " (deleted)") is None
    assert hashed(path.stat().st_ino + 1) is None
