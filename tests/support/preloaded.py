"""What each fork starts with. None of it may start a thread, which a fork would lack."""

import gc
import importlib

from duhamel.daemon.cli import OBJECTS_PER_COLLECTION
from duhamel.daemon.commands.compile import compile_for
from duhamel.daemon.config.types import Input, Model, Output
from duhamel.estimators.options import method_named

gc.set_threshold(OBJECTS_PER_COLLECTION)
for name in ("forking", "duhamel.daemon.live.service", "duhamel.daemon.commands.reloading"):
    importlib.import_module(name)
signals = {"inputs": {"u": Input("u")}, "outputs": {"y": Output("y")}}
compile_for([Model(period=1, estimator=method_named("rls"), **signals)])
gc.freeze()  # Or a fork's first collection would copy every page.
