"""Where a graph's DDS traffic goes. Imports no ROS."""

import os
import socket

from labhand.errors import LabhandError

THIS_HOST_ONLY = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
_PRIVATE_DOMAINS = range(60, 100)
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""Each node has one thing to do at a time, and idle BLAS threads would spin on the others' cores."""
_claims: list[socket.socket] = []


def graph_environment(backend: str, shared_namespace: str | None = None) -> dict[str, str]:
    """A simulation's traffic stays on this host, and out of the default domain where a real robot would be.

    Given `shared_namespace`, it joins the user's other nodes in the default domain, unless a cell is there already.
    """
    chosen = os.environ.get("ROS_DOMAIN_ID")
    if backend == "real":
        _claim(f"{chosen or 0}-{(shared_namespace or '').strip('/')}")
        reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "LOCALHOST"
        return {"ROS_AUTOMATIC_DISCOVERY_RANGE": reach, "ROS_DOMAIN_ID": chosen or "0", **_ONE_THREAD}
    if backend == "isaac":
        # There the user's domain is Isaac's, which one node alone joins.
        _claim(chosen or "0")
        chosen = None
    elif not chosen and shared_namespace is not None and _claim(f"0-{shared_namespace.strip('/')}"):
        chosen = "0"
    return {**THIS_HOST_ONLY, "ROS_DOMAIN_ID": chosen or str(claim_private_domain()), **_ONE_THREAD}


def claim_private_domain() -> int:
    """A domain that no other labhand on this host has."""
    for domain in _PRIVATE_DOMAINS:
        if _claim(str(domain)):
            return domain
    raise LabhandError("every private ROS domain is taken by another simulation; set ROS_DOMAIN_ID")


def _claim(name: str) -> bool:
    """The claim ends with this process, however that ends."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0labhand-domain-{name}")
    except OSError:
        claim.close()
        return False
    _claims.append(claim)
    return True
