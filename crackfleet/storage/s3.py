"""Locations on S3, with credentials and endpoint from the usual AWS variables."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import s3fs
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from crackfleet.errors import ColdStorageError, ConflictError, MissingError, StorageError
from crackfleet.storage.lease import hold_lease
from crackfleet.storage.location import Entry, Ignore, Location, ignore_nothing

COLD_CLASSES = {"GLACIER", "DEEP_ARCHIVE"}
_ERRORS: dict[str, tuple[type[StorageError], str]] = {
    "NoSuchKey": (MissingError, "no such object"),
    "NoSuchBucket": (StorageError, "no such bucket"),
    "InvalidObjectState": (ColdStorageError, "it is in cold storage"),
    "PreconditionFailed": (ConflictError, "another writer changed it"),
    "ConditionalRequestConflict": (ConflictError, "another writer changed it"),
    "InvalidAccessKeyId": (StorageError, "the access key is unknown; check AWS_ACCESS_KEY_ID"),
    "SignatureDoesNotMatch": (StorageError, "the secret is wrong; check AWS_SECRET_ACCESS_KEY"),
    "AccessDenied": (StorageError, "access denied; check the credentials and the bucket's policy"),
}


class S3Location(Location):
    """Keys go to the API as they are: s3fs's own listing and removal read `[` and `*` as globs."""

    def read(self) -> bytes:
        with self._explained():  # with more concurrency s3fs sends a HEAD before each GET
            return bytes(_filesystem().cat_file(self.url, max_concurrency=1))

    def on_disk(self, spare: Path) -> Path:
        with self._explained():
            _filesystem().get_file(self.url, str(spare), max_concurrency=1)
        return spare

    def write(self, data: bytes, staging: Location | None = None) -> None:
        with self._explained():  # in parts when large: one request carries at most 5 GB
            _filesystem().pipe_file(self.url, data)

    def swap(self, data: bytes, version: str | None) -> str:
        """Write only if the object still has `version`, or is absent. Returns its new version."""
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        return str(self._call("put_object", Key=self._key, Body=data, **condition)["ETag"])

    def version(self) -> str | None:
        listed = self._call("list_objects_v2", Prefix=self._key, MaxKeys=1).get("Contents", [])
        return next((str(item["ETag"]) for item in listed if item["Key"] == self._key), None)

    def delete(self) -> None:
        self._call("delete_object", Key=self._key)

    def walk(self, ignore: Ignore = ignore_nothing, deep: bool = True) -> Iterator[Entry]:
        prefix = f"{self._key}/" if self._key else ""
        request: dict[str, Any] = {"Prefix": prefix, "OptionalObjectAttributes": ["RestoreStatus"]}
        if not deep:
            request["Delimiter"] = "/"
        while True:
            page = self._call("list_objects_v2", **request)
            for item in page.get("Contents", []):
                path = item["Key"][len(prefix) :]
                names = path.split("/")
                if names[-1] and not any(map(ignore, names)):  # a key ending in / is a folder
                    yield Entry(path, item["Size"], _stamp(item), _is_cold(item))
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def lock(self) -> AbstractContextManager[Callable[[], None]]:
        return hold_lease(self)

    def for_arrow(self) -> tuple[Any, str]:
        """It carries the credentials, since Ray sends it to processes that we do not start."""
        from pyarrow.fs import FSSpecHandler, PyFileSystem

        filesystem = s3fs.S3FileSystem(
            key=os.environ.get("AWS_ACCESS_KEY_ID"),
            secret=os.environ.get("AWS_SECRET_ACCESS_KEY"),
            token=os.environ.get("AWS_SESSION_TOKEN"),
            endpoint_url=_endpoint(),
            use_listings_cache=False,
        )
        return PyFileSystem(FSSpecHandler(filesystem)), self.url.removeprefix("s3://")

    @property
    def _key(self) -> str:
        return self.url.removeprefix("s3://").partition("/")[2]

    def _call(self, method: str, **request: Any) -> dict[str, Any]:
        with self._explained():
            return dict(_filesystem().call_s3(method, Bucket=self.url.split("/")[2], **request))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except NoCredentialsError as error:
            raise StorageError(
                f"{self}: no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            ) from error
        except (OSError, ValueError, BotoCoreError, ClientError, aiohttp.ClientError) as error:
            answer = error.__cause__ if isinstance(error.__cause__, ClientError) else error
            code = answer.response["Error"].get("Code") if isinstance(answer, ClientError) else ""
            kind, cause = _ERRORS.get(code, (StorageError, " ".join(str(answer).split())))
            raise kind(f"{self}: {cause or type(answer).__name__}") from error


def _stamp(item: dict[str, Any]) -> str:
    """S3's times are whole seconds, so the ETag tells two quick uploads apart."""
    return f"{item['LastModified'].timestamp():.0f}{item.get('ETag', '')}"


def _is_cold(item: dict[str, Any]) -> bool:
    restored = "RestoreExpiryDate" in item.get("RestoreStatus", {})
    return item.get("StorageClass") in COLD_CLASSES and not restored


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def _filesystem() -> s3fs.S3FileSystem:
    endpoint = _endpoint()
    if endpoint and ".amazonaws." not in (urlsplit(endpoint).hostname or ""):
        # Without keys, botocore would ask EC2's metadata service for a store that is not Amazon's.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    return _connect(tuple(item for item in os.environ.items() if item[0].startswith("AWS_")))


@functools.lru_cache(maxsize=1)
def _connect(variables: tuple[tuple[str, str], ...]) -> s3fs.S3FileSystem:
    """One client for as long as the AWS variables stay the same."""
    # s3fs tries each request five times, and botocore multiplies that.
    retries = {"mode": "standard", "total_max_attempts": 2}
    filesystem = s3fs.S3FileSystem(
        skip_instance_cache=True,
        config_kwargs={"retries": retries, "max_pool_connections": 32},
    )
    filesystem.connect()
    return filesystem
