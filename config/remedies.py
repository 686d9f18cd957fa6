"""What to do when Redis or PostgreSQL refuses.

Both are told by their words: Celery passes on only the text of Redis's errors, and libpq gives no
code for a refused connection.
"""

import re

_PASSWORD = "Correct the user and password in {}, with punctuation percent-encoded (% is %25)."
_NOTHING_LOST = "A restart of Redis loses nothing: all work is in the database."

_REDIS = {
    "maxmemory|^OOM": (
        "Redis is full, so background work waits. Raise its maxmemory, or free some memory. "
        f"{_NOTHING_LOST}"
    ),
    "read.?only|MASTERDOWN|Link with MASTER": (
        "Redis is a read-only replica. Point REDIS_URL at the primary server."
    ),
    "MISCONF": (
        "Redis cannot save to its disk, so it refuses writes. Free space there and check its "
        "folder's permissions, or turn saving off: PayOnce needs none."
    ),
    "NOREPLICAS|good replicas": (
        "Redis has too few replicas to accept writes. Bring them back, or lower its "
        "min-replicas-to-write."
    ),
    "loading the dataset": "Redis is still loading its data. Wait for it, then run this again.",
    "without any password configured": "Redis has no password. Remove the one in REDIS_URL.",
    "authenticat|password": f"Redis refuses our password. {_PASSWORD.format('REDIS_URL')}",
    "no permissions": (
        "Redis's ACL denies something to the user in REDIS_URL. Allow it every key, channel and "
        "command: ACL SETUSER name ~* &* +@all."
    ),
    "max number of clients": "Redis has too many connections. Raise its maxclients.",
    "^BUSY": f"Redis is busy with a script. Run SCRIPT KILL, or restart it. {_NOTHING_LOST}",
    "DB index": "Redis has no database of that number. Correct the number in REDIS_URL.",
    "cluster|MOVED|slot": "Redis is a cluster, which Celery cannot use. Give REDIS_URL one server.",
    "certificate": "Redis's certificate is refused. Check the host and ssl_ca_certs in REDIS_URL.",
    # It hangs up on a client too many, often before its words can be read.
    "broken pipe|reset by peer|closed by server": (
        "Redis hangs up. If it has too many connections, raise its maxclients. If it expects TLS, "
        "start REDIS_URL with rediss://."
    ),
    "": "Check REDIS_URL, and that Redis is running.",
}

READ_ONLY = (
    "The database is read-only. Point DATABASE_URL at the primary server. If it is the primary, "
    "check its disk, and turn default_transaction_read_only off."
)
_POSTGRESQL = {
    "read-only": READ_ONLY,
    "too many (clients|connections)|connection slots|no more connections": (
        "PostgreSQL has too many connections. Raise max_connections or the role's limit, run fewer "
        "threads, or put PgBouncer in front."
    ),
    'authentication failed|no password supplied|role ".*" (does not exist|is not permitted)': (
        f"PostgreSQL refuses our user or password. {_PASSWORD.format('DATABASE_URL')}"
    ),
    "pg_hba.conf": (
        "PostgreSQL does not let this machine in. Add it to pg_hba.conf, or check sslmode in "
        "DATABASE_URL."
    ),
    'database "[^"]*" does not exist|no such database': (
        "There is no such database. Create it, or correct its name in DATABASE_URL."
    ),
    "the database system is": (
        "PostgreSQL is starting, stopping or recovering. Wait for it, then run this again."
    ),
    "permission denied for|must be owner": (
        "Our role lacks a right. Use the role that owns the tables in DATABASE_URL."
    ),
    "no space left": "PostgreSQL's disk is full. Free some space, or enlarge it.",
    "(lock|statement) timeout": (
        "PostgreSQL did not finish in time. Look in pg_stat_activity for a session that holds a "
        "lock, and end it."
    ),
    "": "Check DATABASE_URL, and that PostgreSQL is running.",
}


def for_redis(error: Exception) -> str:
    return _remedy(_REDIS, error)


def for_postgresql(error: Exception) -> str:
    return _remedy(_POSTGRESQL, error)


def _remedy(remedies: dict[str, str], error: Exception) -> str:
    # A failed pipeline quotes its command first, and a socket's path could hold any word.
    words = re.sub(r"^Command # .* caused error: |/\S+", "", str(error))
    remedy = next(text for sign, text in remedies.items() if re.search(sign, words, re.IGNORECASE))
    return f"{remedy} The error: {error}"
