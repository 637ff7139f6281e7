"""The standard suite. Each module here is a family: its `jobs(setting)` gives its `Job`s.

Listing jobs must be quick and need no peer, so a family imports those inside functions.
"""

import importlib
import pkgutil

from pra.bench.job import Job, Setting


def all_jobs(setting: Setting) -> list[Job]:
    names = (each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_")
    families = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return [job for family in families for job in family.jobs(setting)]
