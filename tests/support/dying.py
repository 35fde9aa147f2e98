"""The command line, killed just before its Nth statement to the store: `dying.py N ARGUMENTS`.

With N as 0 it runs to the end, and prints how many statements there were.
"""

import atexit
import os
import signal
import sys
from itertools import count

from cognee_iceberg.cli.main import main
from cognee_iceberg.store.database import Database

if __name__ == "__main__":
    fatal, statements = int(sys.argv.pop(1)), count(1)

    def mortal(method):
        def run(*arguments):
            if next(statements) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(*arguments)

        return run

    Database.execute, Database.executemany = mortal(Database.execute), mortal(Database.executemany)
    atexit.register(lambda: print(next(statements) - 1))
    main()
