import os
from pathlib import Path

import pytest
from project import Project


@pytest.fixture(scope="session", autouse=True)
def spare_key(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps an engine that a test starts without a Project out of the user's configuration folder."""
    os.environ["ENGINE_KEY"] = str(tmp_path_factory.mktemp("key") / "key")


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path / "project")
