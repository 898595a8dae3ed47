import os
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_plugins.backends.cluster.hosts import Host, read_hosts


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "hosts").write_bytes(text.encode())
        return read_hosts(tmp_path / "hosts")

    return read


@pytest.fixture
def scontrol(tmp_path, monkeypatch):
    script = """#!/bin/sh
        [ "$*" = "show hostnames n[1-3]" ] && echo n1 n2 n3 && exit
        [ "$*" = "show hostnames big" ] && echo big && exit
        [ "$*" = "show node big" ] && printf 'NodeName=big Arch=x\\n NodeHostName=b.lab\\n' && exit
    """
    (tmp_path / "scontrol").write_text(script + "echo Invalid hostlist >&2; exit 1")
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_a_file_as_people_write_it(read):
    text = "\ufeff# lab\r\n\r\nn1 4\r\n me@n2\t8 # new\nn3\nn4 slots=2\nn5=3\n"
    text += "n6 0\nn7 2 /my env/py\nn8\nn8"
    assert read(text) == [
        *map(Host, ["n1", "me@n2", "n3", "n4", "n5", "n6"], [4, 8, None, 2, 3, None]),
        Host("n7", 2, "/my env/py"),
        Host("n8", 2),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "names no host"),
        ("a\n-v 2", "line 2: '-v' is no host name"),
        ("a;b", "no host name"),
        ("$(a)", "no host name"),
        ("a four", "line 1: expected NAME"),
        ("a -1", "line 1: expected NAME"),
        ("a b c", "line 1: expected NAME"),
        ("a 99999", "from 1 to 1024"),
        ("-[1]", "no list of hosts"),
        pytest.param("a\n" * 2**20, "larger than a host file may be, 1 MiB", id="large"),
    ],
)
def test_a_bad_file_is_refused(read, text, message):
    with pytest.raises(EvomedError, match=message):
        read(text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("a1-.@:;$`'\" \n\\%/é*", max_size=6))
def test_a_name_is_refused_or_means_nothing_to_ssh_and_shells(name):
    try:
        Host(name)
    except EvomedError:
        return
    assert set(name) <= set("a1-.@:")
    assert name[0] != "-"


def test_which_hosts_need_no_ssh():
    names = "localhost", "127.0.0.1", socket.gethostname(), "me@localhost", "other"
    assert [Host(name).is_local for name in names] == [True, True, True, False, False]


def test_the_slurm_allocation(scontrol, read, monkeypatch):
    monkeypatch.delenv("SLURM_JOB_NODELIST", raising=False)
    with pytest.raises(EvomedError, match="inside a SLURM job"):
        read_hosts("slurm")
    monkeypatch.setenv("SLURM_JOB_NODELIST", "n[1-3]")
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "16(x2),4")
    assert read_hosts("slurm") == [Host("n1", 16), Host("n2", 16), Host("n3", 4)]
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "16")
    with pytest.raises(EvomedError, match="does not fit"):
        read_hosts("slurm")
    assert read("n[1-3] 2") == [Host(f"n{number}", 2) for number in (1, 2, 3)]
    with pytest.raises(EvomedError, match="Invalid hostlist"):
        read("n[")


def test_slurms_cpus_components_and_node_names(scontrol, monkeypatch):
    def hosts(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return read_hosts("slurm")

    one_task = hosts(SLURM_JOB_NODELIST="big", SLURM_TASKS_PER_NODE="1", SLURM_CPUS_PER_TASK="32")
    assert one_task == [Host("b.lab", 32)]
    assert hosts(SLURMD_NODENAME="big") == [Host("localhost", 32)]
    assert hosts(
        SLURM_HET_SIZE="2",
        SLURM_JOB_NODELIST_HET_GROUP_0="big",
        SLURM_TASKS_PER_NODE_HET_GROUP_0="1",
        SLURM_CPUS_PER_TASK_HET_GROUP_0="32",
        SLURM_JOB_NODELIST_HET_GROUP_1="n[1-3]",
        SLURM_TASKS_PER_NODE_HET_GROUP_1="4(x3)",
    ) == [Host("localhost", 32), Host("n1", 4), Host("n2", 4), Host("n3", 4)]
