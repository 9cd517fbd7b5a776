"""Lets a build say `Environment(tools=["pnacl"])`. Copy it to your own site_scons/site_tools."""

from pnacl_build import exists, generate

__all__ = ["exists", "generate"]
