"""The processor time of a process and of all that it has started, from Linux's own accounts."""

import os
from contextlib import suppress
from pathlib import Path

TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


def seconds_used(leaders, without=None):
    """For each named process. `without` is a descendant to leave out."""
    table = _table()
    # A child that exits during a reading could be in neither its own line nor its parent's.
    while True:
        earlier, table = table, _table()
        families = {name: _family(table, pid) for name, pid in leaders.items()}
        if families == {name: _family(earlier, pid) for name, pid in leaders.items()}:
            return {
                name: sum(earlier[pid][1] for pid in family - {without}) / TICKS_A_SECOND
                for name, family in families.items()
            }


def _table():
    """Each process's parent, and its ticks with those of its children that have exited."""
    table = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            table[int(pid)] = int(fields[1]), sum(map(int, fields[11:15]))
    return table


def _family(table, leader):
    children = (pid for pid, (parent, _) in table.items() if parent == leader)
    return {leader}.union(*(_family(table, child) for child in children))
