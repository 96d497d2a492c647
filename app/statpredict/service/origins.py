"""The samples that versions were fitted on."""

from statpredict.errors import Conflict
from statpredict.service.samples import snapshot
from statpredict.service.service import Service
from statpredict.service.sessions import find
from statpredict.store import origins
from statpredict.store.origins import Origin
from statpredict.store.registry import Version


def origins_of(service: Service, *versions: Version) -> list[Origin | None]:
    """None for a version that was not fitted here, or whose session is empty by now."""
    names = {version.name for version in versions if version.session_revision is not None}
    stored = {name: snapshot(service, name)[1] for name in names if find(service, name).n_samples}
    # A version goes with its session, so finding it now rules out a new session of the same name.
    with service.database.read() as connection:
        return [
            Origin(stored[one.name], origins.next_serial(connection, one.name, one.number))
            if one.session_revision is not None and one.name in stored
            else None
            for one in versions
        ]


def require_origin(service: Service, version: Version) -> Origin:
    (origin,) = origins_of(service, version)
    if origin is None:
        here = version.session_revision is not None
        cause = "belongs to a session that is empty by now" if here else "was not fitted here"
        raise Conflict(f"Model {version.ref!r} {cause}, so it has no samples; send some as `x`.")
    return origin
