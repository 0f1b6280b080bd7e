"""The socket that is read and written in bulk, against a plain paho through Mosquitto."""

import random
import socket
from threading import Thread

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from floortrack.tracker.service.address import LOOPBACK, Address, Broker
from floortrack.tracker.service.mqtt import session
from floortrack.tracker.service.mqtt.connection import Connection
from tests.service.rig import until

SIZES = [0, 1, *range(110, 130), *range(16_370, 16_390), 3_000_000]  # round each longer length


@pytest.mark.parametrize("qos", [0, 1, 2])
@pytest.mark.parametrize("version", [MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311])
def test_paho_echoes_what_we_send_with_properties_of_its_own(mosquitto, monkeypatch, version, qos):
    monkeypatch.setattr(
        "floortrack.tracker.service.mqtt.connection.dialects", lambda _: [session.Dialect(version)]
    )
    payloads, heard, subscribed = [random.Random(n).randbytes(n) for n in SIZES], [], []
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = "long", "x" * 300
    peer = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
    peer.on_subscribe = lambda *_: subscribed.append(True)
    peer.on_message = lambda _, __, it: peer.publish("zurück", it.payload, qos, False, properties)
    peer.connect(*mosquitto.broker.address)
    peer.subscribe("größe/+", qos)
    peer.loop_start()
    try:
        until(lambda: subscribed)
        with Connection(mosquitto.broker, ["zurück"], lambda *it: heard.append(it), qos) as ours:
            for payload in payloads:
                ours.publish("größe/1", payload, wait=True)
            until(lambda: len(heard) == len(payloads))
    finally:
        peer.disconnect()
        peer.loop_stop()
    assert heard == [("zurück", payload, False) for payload in payloads]


def test_a_topic_that_mqtt_does_not_have_costs_only_its_message(mosquitto, caplog):
    heard = []
    with Connection(mosquitto.broker, ["t"], lambda _, payload, __: heard.append(payload)) as ours:
        for topic in ("a/#", "+", "t"):
            ours.publish(topic, topic.encode())
        assert until(lambda: heard) == [b"t"]
    assert ours.connections == 1 and caplog.text.count("cannot publish") == 2


def test_a_server_that_speaks_something_else_ends_the_session():
    with socket.create_server((LOOPBACK, 0)) as server:
        peers = []

        def answer():
            peers.append(server.accept()[0])
            peers[0].sendall(b"\xff" * 10)

        Thread(target=answer).start()
        broker = Broker(Address(*server.getsockname()))
        stay = session.Session(broker, session.Dialect(MQTTProtocolVersion.MQTTv311))
        assert not stay.open(60) and stay.over
        stay.close()
        peers[0].close()
