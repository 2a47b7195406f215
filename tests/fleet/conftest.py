import shutil
import subprocess

import pytest


@pytest.fixture
def unshare():
    """Gives a command prefix that enters new namespaces, where the system allows them."""

    def prefix(*options):
        command = ["unshare", *options]
        if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
            pytest.skip("cannot make a user namespace")
        return command

    return prefix
