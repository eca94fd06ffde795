# SIGHUP Distribution (KFD), OnPremises, as of 2026-12-25.
# kubernetes: kubernetes.onpremises.version in kfd.yaml at each tag of github.com/sighupio/distribution.
# upgradesTo: the directories configs/upgrades/onpremises/FROM-TO of github.com/sighupio/furyctl.
# 1.33.3 is left out, as it has no tag. 1.34.2 is read from its third release candidate.
version: 1
name: KFD
releases:
  - {distribution: 1.25.8, kubernetes: v1.25.12, upgradesTo: [1.25.9]}
  - {distribution: 1.25.9, kubernetes: v1.25.12, upgradesTo: [1.25.10]}
  - {distribution: 1.25.10, kubernetes: v1.25.12, upgradesTo: [1.26.5]}
  - {distribution: 1.26.2, kubernetes: v1.26.7, upgradesTo: [1.26.3]}
  - {distribution: 1.26.3, kubernetes: v1.26.7, upgradesTo: [1.26.4]}
  - {distribution: 1.26.4, kubernetes: v1.26.7, upgradesTo: [1.26.5]}
  - {distribution: 1.26.5, kubernetes: v1.26.7, upgradesTo: [1.26.6, 1.27.4, 1.27.6]}
  - {distribution: 1.26.6, kubernetes: v1.26.7, upgradesTo: [1.27.6]}
  - {distribution: 1.27.0, kubernetes: v1.27.6, upgradesTo: [1.27.1]}
  - {distribution: 1.27.1, kubernetes: v1.27.6, upgradesTo: [1.27.2]}
  - {distribution: 1.27.2, kubernetes: v1.27.6, upgradesTo: [1.27.3, 1.27.4]}
  - {distribution: 1.27.3, kubernetes: v1.27.6, upgradesTo: [1.27.4]}
  - {distribution: 1.27.4, kubernetes: v1.27.6, upgradesTo: [1.27.5, 1.27.8, 1.28.1]}
  - {distribution: 1.27.5, kubernetes: v1.27.6, upgradesTo: [1.27.6, 1.28.1]}
  - {distribution: 1.27.6, kubernetes: v1.27.6, upgradesTo: [1.27.7, 1.28.1]}
  - {distribution: 1.27.7, kubernetes: v1.27.6, upgradesTo: [1.27.8, 1.28.2]}
  - {distribution: 1.27.8, kubernetes: v1.27.6, upgradesTo: [1.27.9, 1.28.3]}
  - {distribution: 1.27.9, kubernetes: v1.27.6, upgradesTo: [1.28.4, 1.28.5]}
  - {distribution: 1.28.0, kubernetes: v1.28.7, upgradesTo: [1.28.1]}
  - {distribution: 1.28.1, kubernetes: v1.28.7, upgradesTo: [1.28.2, 1.29.1]}
  - {distribution: 1.28.2, kubernetes: v1.28.7, upgradesTo: [1.28.3, 1.29.2]}
  - {distribution: 1.28.3, kubernetes: v1.28.7, upgradesTo: [1.28.4, 1.29.3]}
  - {distribution: 1.28.4, kubernetes: v1.28.7, upgradesTo: [1.28.5, 1.29.4, 1.29.5]}
  - {distribution: 1.28.5, kubernetes: v1.28.15, upgradesTo: [1.28.6, 1.29.5]}
  - {distribution: 1.28.6, kubernetes: v1.28.15, upgradesTo: [1.29.6]}
  - {distribution: 1.29.0, kubernetes: v1.29.3, upgradesTo: [1.29.1]}
  - {distribution: 1.29.1, kubernetes: v1.29.3, upgradesTo: [1.29.2]}
  - {distribution: 1.29.2, kubernetes: v1.29.3, upgradesTo: [1.29.3]}
  - {distribution: 1.29.3, kubernetes: v1.29.3, upgradesTo: [1.29.4]}
  - {distribution: 1.29.4, kubernetes: v1.29.3, upgradesTo: [1.29.5, 1.30.0]}
  - {distribution: 1.29.5, kubernetes: v1.29.10, upgradesTo: [1.29.6, 1.30.0]}
  - {distribution: 1.29.6, kubernetes: v1.29.10, upgradesTo: [1.29.7, 1.30.1, 1.30.2]}
  - {distribution: 1.29.7, kubernetes: v1.29.10, upgradesTo: [1.30.2]}
  - {distribution: 1.30.0, kubernetes: v1.30.6, upgradesTo: [1.30.1, 1.31.0]}
  - {distribution: 1.30.1, kubernetes: v1.30.6, upgradesTo: [1.30.2, 1.31.0, 1.31.1]}
  - {distribution: 1.30.2, kubernetes: v1.30.11, upgradesTo: [1.31.1, 1.31.2]}
  - {distribution: 1.31.0, kubernetes: v1.31.4, upgradesTo: [1.31.1]}
  - {distribution: 1.31.1, kubernetes: v1.31.7, upgradesTo: [1.31.2, 1.32.0, 1.32.1]}
  - {distribution: 1.31.2, kubernetes: v1.31.12, upgradesTo: [1.32.1, 1.32.2]}
  - {distribution: 1.32.0, kubernetes: v1.32.4, upgradesTo: [1.32.1, 1.33.0, 1.33.1]}
  - {distribution: 1.32.1, kubernetes: v1.32.8, upgradesTo: [1.32.2, 1.33.1, 1.33.2]}
  - {distribution: 1.32.2, kubernetes: v1.32.11, upgradesTo: [1.33.2]}
  - {distribution: 1.33.0, kubernetes: v1.33.4, upgradesTo: [1.33.1]}
  - {distribution: 1.33.1, kubernetes: v1.33.4, upgradesTo: [1.33.2, 1.34.0, 1.34.1]}
  - {distribution: 1.33.2, kubernetes: v1.33.7, upgradesTo: [1.34.1]}
  - {distribution: 1.34.0, kubernetes: v1.34.4, upgradesTo: [1.34.1]}
  - {distribution: 1.34.1, kubernetes: v1.34.4, upgradesTo: [1.34.2, 1.35.0, 1.35.1]}
  - {distribution: 1.34.2, kubernetes: v1.34.4, upgradesTo: [1.35.1]}
  - {distribution: 1.35.0, kubernetes: v1.35.5, upgradesTo: [1.35.1]}
  - {distribution: 1.35.1, kubernetes: v1.35.5, upgradesTo: []}
