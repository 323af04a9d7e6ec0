"""The only network code: searches through lightkurve, and downloads, with time-outs and retries."""

import logging
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pbpca.data.products import Product, Star
from pbpca.data.tables.reader import MAX_BYTES
from pbpca.records import InputError
from pbpca.survey.data_settings import DataSettings

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_PAUSE = 2.0  # s
LONGEST_PAUSE = 60.0
_one_search = threading.Lock()  # astroquery keeps a query's state on one shared object


class ArchiveUnreachable(InputError):
    """MAST did not answer properly, so a later run tries again."""


class TransferFailed(Exception):
    """One attempt that is worth repeating."""


class _NoExactMatch(Exception):
    pass


def retrying(attempt: Callable[[], T], settings: DataSettings) -> T:
    failures = 0
    while True:
        try:
            return attempt()
        except TransferFailed as error:
            if failures == settings.archive_retries:
                raise ArchiveUnreachable(
                    f"archive unreachable: {error}; run again later, or run `pbpca fetch` where there is a network"
                ) from None
            pause = min(FIRST_PAUSE * 2**failures, LONGEST_PAUSE)
            log.info("%s; trying again in %g s", error, pause)
            time.sleep(pause)
            failures += 1


def search(star: Star, timeout: float) -> list[Product]:
    """Every light curve that MAST files under this very number."""
    with _one_search, warnings.catch_warnings(action="ignore"):
        import lightkurve

        try:
            with _exact_and_timed(timeout):
                # Past lightkurve's memory of earlier searches, which would hide a new sector.
                table = lightkurve.search_lightcurve.__wrapped__(str(star), mission=star.mission).table
        except _NoExactMatch:
            return []
        except Exception as error:  # an outage surfaces as anything from a time-out to a KeyError
            raise TransferFailed(_cause(error, timeout)) from error
    return [_product(row) for row in table]


def download(product: Product, path: Path, timeout: float) -> None:
    """Written here, since astroquery's own has no time-out, keeps a cut file, and may go to S3 instead."""
    import requests
    from astroquery.mast import Observations

    url = Observations._portal_api_connection.MAST_DOWNLOAD_URL
    try:
        with requests.get(url, {"uri": product.uri}, stream=True, timeout=timeout) as response, path.open("wb") as file:
            response.raise_for_status()
            for chunk in response.iter_content(1 << 16):
                if file.write(chunk) and file.tell() > MAX_BYTES:
                    raise InputError(f"MAST's file {product.filename} is over {MAX_BYTES >> 30} GB")
    except requests.RequestException as error:
        raise TransferFailed(f"{_cause(error, timeout)} for {product.filename}") from error


@contextmanager
def _exact_and_timed(timeout: float) -> Iterator[None]:
    """Give astroquery a working time-out, and stop the cone search to which lightkurve turns after a miss."""
    from unittest.mock import patch

    from astroquery.mast import Observations

    request, query = Observations._session.request, Observations.query_criteria

    def timed_request(*args: Any, **options: Any) -> Any:
        return request(*args, **options | {"timeout": timeout})

    def exact_query(**criteria: Any) -> Any:
        if "target_name" not in criteria:
            raise _NoExactMatch
        return query(**criteria)

    with (
        patch.object(Observations._session, "request", timed_request),
        patch.object(Observations, "query_criteria", exact_query),
        patch.object(Observations._portal_api_connection, "TIMEOUT", 5 * timeout),  # for a query that it polls
    ):
        yield


def _product(row: Any) -> Product:
    season = re.search(r"(?:Quarter|Campaign|Sector) (\d+)", str(row["mission"]))
    return Product(
        filename=str(row["productFilename"]),
        uri=str(row["dataURI"]),
        author=str(row["author"]),
        exptime=float(row["exptime"]),
        season=int(season[1]) if season else None,
    )


def _cause(error: Exception, timeout: float) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"MAST answered with HTTP {error.response.status_code}"
    if isinstance(error, requests.Timeout | TimeoutError) or "timed out" in str(error):
        return f"MAST did not answer within {timeout:g} s"
    if isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError):
        return "the connection to MAST failed"
    return f"MAST's answer made no sense ({type(error).__name__}: {' '.join(str(error).split())[:100]})"
