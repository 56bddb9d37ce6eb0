from rig import model, plant, until


def test_a_classical_method_is_judged_ranked_and_saved_with_its_rivals(bench):
    broker, rows = bench.broker(), plant(900)
    models = {"a": model("plant/a", estimator="impulse", compare=["rls"])}
    daemon, client = bench.daemon(broker, models), bench.client(broker)
    client.publish("plant/a", *rows[:800])
    gain = until(lambda: daemon.metric("gain"))
    assert 1.9 < gain < 2.1
    until(lambda: (daemon.metric("recovery_error") or 1) < 0.05)  # It comes with the first report.
    client.model("a", 800)
    daemon.kill()
    daemon.configure(models={"a": models["a"] | {"compare": ["armax", "rls"]}})
    daemon.start()
    client.publish("plant/a", *rows[800:])
    output = client.model("a", 900)["outputs"]["y"]
    errors = {one["estimator"]: one["error"] for one in output["ranking"]}
    assert len(errors) == 4 and len(output["status"]["taps"][0]) == 30
    assert errors["rls"] < errors["armax"] < errors["holding the last value"]  # It came late.
