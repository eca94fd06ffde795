version: 1
hooks:
  - {name: announce, at: before-hop, run: echo "the hop to $KUBEHOP_TO begins"}
addons:
  - {name: settings, path: ../1/addons, kubernetes: "1.33"}
groups:
  - {name: all, nodes: [worker1, worker2], maxUnavailable: 1}
