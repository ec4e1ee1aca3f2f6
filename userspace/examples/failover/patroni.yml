# SPDX-License-Identifier: MIT
scope: twheel
name: ${NODE}
restapi:
  listen: ${ADDRESS}:28008
  connect_address: ${ADDRESS}:28008
  authentication: {username: patroni, password: "${PASSWORD}"}
etcd3:
  hosts: ${NET}.1:22379,${NET}.2:22379,${NET}.3:22379
bootstrap:
  dcs:
    # A dead primary is replaced after about ttl seconds.
    ttl: 20
    loop_wait: 2
    retry_timeout: 8
    # No commit is confirmed until a replica has it, and only that replica may be promoted.
    synchronous_mode: true
    synchronous_mode_strict: true
  initdb: [data-checksums, no-locale]
postgresql:
  listen: ${ADDRESS}:25432
  connect_address: ${ADDRESS}:25432
  bin_dir: ${POSTGRES_BIN}
  data_dir: ${HOME}/${NODE}/postgres
  pgpass: ${HOME}/${NODE}/pgpass
  basebackup: {checkpoint: fast}
  parameters: {unix_socket_directories: ""}
  authentication:
    superuser: {username: postgres, password: "${PASSWORD}"}
    replication: {username: replicator, password: "${PASSWORD}"}
  pg_hba:
    - host all all 127.0.0.0/8 scram-sha-256
    - host replication replicator 127.0.0.0/8 scram-sha-256
watchdog: {mode: "off"}
