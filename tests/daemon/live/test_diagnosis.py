from rig import START, model, plant, until


def test_health_and_labelled_states_outlast_a_kill(bench):
    broker, rows = bench.broker(), plant(2000)
    for row in (*rows[700:1000], *rows[1600:]):
        row["y"] += 20
    diagnosis = {
        "healthy_for": "500s",
        "label": {"topic": "plant/note", "field": "is"},
        "states": ["healthy", "hot"],
    }
    daemon = bench.daemon(broker, {"a": model("plant/a", diagnosis=diagnosis)})
    client = bench.client(broker)
    for start, stop, note in (
        (0, 300, "none"),
        (300, 740, "none"),
        (740, 1000, "Hot"),
        (1000, 1500, "none"),
    ):
        client.publish("plant/note", {"time": START + start, "is": note})
        client.publish("plant/a", *rows[start:stop])
        client.model("a", stop)
        if stop in (300, 1500):
            daemon.kill()
            daemon.start()
    # Rows that the kill left unacknowledged come again.
    until(lambda: daemon.metric("samples_total") == 1500)
    assert daemon.metric("state", state="healthy") == 1
    client.publish("plant/a", *rows[1500:])
    condition = client.model("a", 2000)["diagnosis"]
    assert (condition["state"], condition["examples"]["hot"]) == ("hot", 245)
    until(lambda: daemon.metric("state", state="hot"))
    told = {(event["time"], event["details"]["state"]) for event in client.heard["duhamel/event/a"]}
    assert min(told) == (START + 700, "unknown") and max(told)[1] == "hot" and len(told) <= 5
    assert [state for _, state in told].count("healthy") == 1
