"""Reads and writes a control plane's etcd directly, which is far faster than the API and refuses nothing.

revisions        prints each key that nothing rewrites by itself, with its revision
put KEY VALUE
fill FIRST END   stores objects of about 2 KiB: half ConfigMaps, three in ten Secrets, and the rest pods that nothing schedules
"""
import base64
import http.client
import json
import ssl
import sys
import uuid

PKI = "/etc/kubernetes/pki/etcd/"
context = ssl.create_default_context(cafile=PKI + "ca.crt")
context.load_cert_chain(PKI + "peer.crt", PKI + "peer.key")
etcd = http.client.HTTPSConnection("127.0.0.1", 2379, context=context)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def call(method, body):
    etcd.request("POST", "/v3/kv/" + method, json.dumps(body))
    response = etcd.getresponse()
    answer = response.read()
    if response.status != 200:
        sys.exit(answer)
    return json.loads(answer)


def put(entries):
    call("txn", {"success": [{"requestPut": {"key": encoded(key), "value": encoded(value)}} for key, value in entries]})


def sample(number):
    name, text = f"bulk-{number}", f"{number:08}" * 200
    if number % 10 < 5:
        kind, rest = "ConfigMap", {"data": {"text": text}}
    elif number % 10 < 8:
        kind, rest = "Secret", {"data": {"text": encoded(text)}}
    else:
        variables = [{"name": f"SETTING_{i}", "value": text[:60]} for i in range(20)]
        kind, rest = "Pod", {"spec": {"schedulerName": "nobody", "containers": [{"name": "c", "image": "none", "env": variables}]}}
    metadata = {"name": name, "namespace": "default", "uid": str(uuid.uuid4()), "creationTimestamp": "2026-01-01T00:00:00Z"}
    return f"/registry/{kind.lower()}s/default/{name}", json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **rest})


if sys.argv[1] == "put":
    put([sys.argv[2:4]])
elif sys.argv[1] == "fill":
    for first in range(int(sys.argv[2]), int(sys.argv[3]), 100):
        put(sample(number) for number in range(first, first + 100))
else:
    for entry in call("range", {"key": encoded("/registry/"), "range_end": encoded("/registry0"), "keys_only": True})["kvs"]:
        key = base64.b64decode(entry["key"]).decode()
        if key.split("/")[2] not in ("leases", "masterleases", "events", "minions"):
            print(key, entry["mod_revision"])
