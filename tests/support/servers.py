"""Real servers on loopback, as pytest fixtures. `.ci/servers` installs them."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

INSTALLED = Path(__file__).parents[2] / ".servers"
JAVA = INSTALLED / "java/bin/java" if (INSTALLED / "java").exists() else "java"
HOST = "127.0.0.1"
KEY, SECRET = "test-key", "test-secret-4f9c2b"

_serial = count(1)


def installed(path):
    if not (INSTALLED / path).exists():
        pytest.skip(f".servers/{path} is not installed: run .ci/servers")
    return INSTALLED / path


def free_ports(number):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(number)]
        return [each.getsockname()[1] for each in held]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(command, folder, ready, stop=signal.SIGKILL, **options):
    """Run a server in `folder` from when `ready()` holds until the block ends."""
    log = Path(folder, "server.log")
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 180
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.send_signal(stop)
        process.wait()


def s3_properties(port):
    return {
        "s3.endpoint": f"http://{HOST}:{port}",
        "s3.region": "us-east-1",
        "s3.access-key-id": KEY,
        "s3.secret-access-key": SECRET,
    }


@dataclass
class Seaweed:
    weed: Path
    ports: dict[str, int]

    def catalog(self):
        """The properties of a new, empty REST catalog in a bucket of its own."""
        bucket = f"lake{next(_serial)}"
        self._shell(f"s3tables.bucket -create -name {bucket} -account admin")
        return {
            "uri": f"http://{HOST}:{self.ports['s3.port.iceberg']}",
            "warehouse": f"s3://{bucket}/",
            "prefix": bucket,
            **s3_properties(self.ports["s3.port"]),
        }

    def folder(self):
        """The properties of a folder in a new, empty bucket that no catalog knows."""
        bucket = f"files{next(_serial)}"
        self._shell(f"s3.bucket.create -name {bucket}")
        return {"uri": f"s3://{bucket}/lake", **s3_properties(self.ports["s3.port"])}

    def _shell(self, command):
        servers = [
            f"-{name}={HOST}:{self.ports[f'{name}.port']}.{self.ports[f'{name}.port.grpc']}"
            for name in ("master", "filer")
        ]
        subprocess.run(
            [self.weed, "shell", *servers],
            input=command.encode(),
            check=True,
            capture_output=True,
            timeout=60,
        )


@pytest.fixture(scope="session")
def seaweed_server():
    weed = installed("conda/bin/weed")
    parts = ("master", "volume", "filer", "s3")
    flags = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")] + ["s3.port.iceberg"]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    identity = {
        "name": "admin",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
    }
    with TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [
            *(weed, "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=1000"),
            *("-filer", "-s3", "-s3.config=s3.json"),
            *(f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"),
            *(f"-{flag}={port}" for flag, port in ports.items()),
        ]
        with running(command, folder, lambda: all(map(listening, ports.values()))):
            yield Seaweed(weed, ports)
    for part in parts:  # It has no flag to keep these in its folder.
        Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(
            missing_ok=True
        )


@pytest.fixture
def seaweed(seaweed_server):
    """pyiceberg properties of an empty SeaweedFS REST catalog with S3 storage."""
    return seaweed_server.catalog()


@dataclass
class Postgres:
    port: int

    def url(self, database):
        return f"postgresql://tester:{SECRET}@{HOST}:{self.port}/{database}"

    def database(self):
        """The URL of a new, empty database, in which `CREATE EXTENSION vector` works."""
        name = f"test{next(_serial)}"
        self._execute(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        return self.url(name)

    def drop(self, url):
        self._execute(f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


def _closed_to_nobody(folder):
    """The outermost folder on the way to this one that the user `nobody` cannot enter."""
    for each in (*reversed(folder.parents), folder):
        if subprocess.call(["test", "-x", each], user="nobody"):
            return each
    return None


@pytest.fixture(scope="session")
def postgres_server():
    programs = installed("conda/bin/postgres").parent.resolve()
    # PostgreSQL refuses to run as root.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    if user and (closed := _closed_to_nobody(programs)):
        pytest.skip(
            f"PostgreSQL refuses to run as root, and the user `nobody` may not enter {closed}. "
            "Run the tests as another user, or from a checkout outside that folder."
        )
    (port,) = free_ports(1)
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        Path(folder, "password").write_text(SECRET)
        Path(folder, "password").chmod(0o644)
        create = [programs / "initdb", "data", "--username=tester", "--pwfile=password"]
        create += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        create += ["--set=scram_iterations=1"]
        subprocess.run(create, cwd=folder, check=True, stdout=subprocess.DEVNULL, **user)
        serve = [programs / "postgres", "-D", "data", "-h", HOST, "-p", str(port), "-k", "", "-F"]
        probe = [programs / "pg_isready", "--quiet", "-h", HOST, "-p", str(port)]
        with running(serve, folder, lambda: not subprocess.call(probe), signal.SIGQUIT, **user):
            yield Postgres(port)


@pytest.fixture
def postgres_url(postgres_server):
    url = postgres_server.database()
    yield url
    postgres_server.drop(url)


@pytest.fixture(scope="session")
def moto_server():
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "moto.server", "--host", HOST, "--port", str(port)]
    with TemporaryDirectory() as folder, running(command, folder, lambda: listening(port)):
        yield port


@pytest.fixture
def glue(moto_server):
    """pyiceberg properties of an empty Glue catalog with S3 storage, both emulated by moto."""
    import urllib3

    endpoint = f"http://{HOST}:{moto_server}"
    urllib3.request("POST", f"{endpoint}/moto-api/reset", timeout=60)
    assert urllib3.request("PUT", f"{endpoint}/lake", timeout=60).status == 200
    return {
        "type": "glue",
        "glue.endpoint": endpoint,
        "client.region": "us-east-1",
        "client.access-key-id": KEY,
        "client.secret-access-key": SECRET,
        "warehouse": "s3://lake/",
        **s3_properties(moto_server),
    }


@pytest.fixture(scope="session")
def hive_server():
    jars = installed("hive")
    (port,) = free_ports(1)
    launcher = Path(__file__).with_name("Metastore.java")
    command = [JAVA, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", jars / "*", launcher, str(port)]
    with TemporaryDirectory() as folder, running(command, folder, lambda: listening(port)):
        yield port


@pytest.fixture
def hive(hive_server):
    """pyiceberg properties of a Hive Metastore that holds only its empty `default` database."""
    from pyiceberg.catalog.hive import _HiveClient

    uri = f"thrift://{HOST}:{hive_server}"
    with _HiveClient(uri) as client:
        for name in set(client.get_all_databases()) - {"default"}:
            client.drop_database(name, deleteData=True, cascade=True)
    return {"uri": uri, "hive.hive2-compatible": "true"}


def _spark_setup(tmp_path):
    """Iceberg's jar, and the settings of a Spark on loopback."""
    runtime = next(installed("iceberg").rglob("iceberg-spark-runtime-3.5_2.12-*.jar"))
    settings = {
        "master": "local[1]",
        "app.name": "test",
        "driver.host": HOST,
        "ui.enabled": "false",
        "local.dir": tmp_path,
        "sql.shuffle.partitions": 1,
        "sql.defaultCatalog": "lake",
        "sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "sql.catalog.lake.type": "hadoop",
        "sql.catalog.lake.warehouse": tmp_path / "warehouse",
    }
    return runtime, settings


@pytest.fixture
def spark(tmp_path):
    """Runs SQL in Spark, whose catalog is a Hadoop warehouse in `tmp_path / "warehouse"`."""
    runtime, settings = _spark_setup(tmp_path)
    command = [JAVA, "-Xmx1g", "-XX:TieredStopAtLevel=1"]
    command += [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("sun.nio.ch", "java.nio")]
    command += [f"-Dspark.{key}={value}" for key, value in settings.items()]
    command += ["-cp", f"{installed('hive')}/*:{runtime}", Path(__file__).with_name("Spark.java")]
    log, pipes = tmp_path / "spark.log", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"SPARK_LOCAL_IP": HOST, "SPARK_LOCAL_HOSTNAME": HOST}

    def run(*statements):
        for statement in statements:
            print(statement, file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n", log.read_text()[-3000:]

    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, cwd=tmp_path, env=environment, stderr=errors, text=True, **pipes
        ) as process,
    ):
        yield run
        process.kill()


@pytest.fixture
def dbt_on_spark(tmp_path):
    """Runs a project's `build.py` with real dbt, on the same warehouse as `spark`."""
    runtime, settings = _spark_setup(tmp_path)
    settings |= {
        "driver.extraClassPath": runtime,
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    python = installed("dbt/bin/python")
    environment = os.environ | {
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "PATH": os.pathsep.join(
            map(str, [python.parent, INSTALLED / "java/bin", *os.get_exec_path()])
        ),
        "SPARK_LOCAL_HOSTNAME": HOST,
        "SPARK_LOCAL_IP": HOST,
    }

    def build(project):
        command = [python, "build.py", *(f"spark.{key}={v}" for key, v in settings.items())]
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert not done.returncode and "ERROR=0" in done.stdout, done.stdout + done.stderr[-3000:]

    return build
