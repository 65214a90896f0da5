"""PostgreSQL, with a process for each connection, ends a seeded pgbench run as on glibc."""

import signal
from pathlib import Path

import pytest
from harness import need
from software.trial import assert_same_as_on_glibc

BALANCES = """
select (select count(*) from pgbench_history), (select sum(delta) from pgbench_history),
       (select sum(bbalance) from pgbench_branches), (select sum(tbalance) from pgbench_tellers),
       sum(abalance), md5(string_agg(aid || ':' || abalance, ',' order by aid))
from pgbench_accounts
"""
CLIENTS, TRANSACTIONS = 4, 100


def find_programs():
    """Debian keeps the server's programs off the search path, in a folder for each version."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    folder = (found[-1] if found else Path(need("initdb"))).parent
    if not (folder / "pgbench").exists():
        pytest.skip("pgbench is not installed")
    return folder


def pgbench(trial):
    programs = find_programs()
    # The only way in is a socket in the trial's private directory.
    env = {"PGHOST": trial.directory, "PGDATA": "data", "PGDATABASE": "postgres", "PGUSER": "test"}
    env |= {"PGPORT": 5432, "LC_ALL": "C"}
    trial.drop_root()
    trial.run([programs / "initdb", "--no-sync", "--auth=trust", "--username=test"], env=env)
    command = [programs / "postgres", "-F", "-h", "", "-k", trial.directory]
    with trial.start(command, env) as server:
        try:
            server.wait_until(lambda: "ready to accept" in server.output(), "it was ready")
            trial.run([programs / "pgbench", "--initialize", "--init-steps=dtGp"], env=env)
            load = [f"--client={CLIENTS}", f"--transactions={TRANSACTIONS}", "--jobs=2"]
            trial.run([programs / "pgbench", *load, "--random-seed=1"], env=env)
            query = [programs / "psql", "-XAt", "-c", "select pg_backend_pid()", "-c", BALANCES]
            backend, balances = trial.run(query, env=env).split()
        finally:
            # Its children have sessions of their own, so only the server itself can end them.
            status = server.stop(signal.SIGINT)
            print(server.output())
    assert status == 0
    assert "terminated by signal" not in server.output()
    trial.assert_served(500, pids=[server.pid, int(backend)])
    count, *sums, _ = balances.split("|")
    assert int(count) == CLIENTS * TRANSACTIONS
    assert len(set(sums)) == 1
    return balances


def test_pgbench_leaves_the_same_balances(policy):
    assert_same_as_on_glibc(policy, pgbench)
