# Designate with its fake backend. Its own mdns is the name server that it polls.

designate_configure() {
  # mdns serves a zone until its delete has ended, so no share of name servers is asked to agree.
  conf designate <<-END
	$(printf 'quota_%s = 1000\n' zones zone_recordsets)
	[storage:sqlalchemy]
	connection = $(dsn designate)
	[heartbeat_emitter]
	emitter_type = noop
	[service:api]
	listen = 127.0.0.1:9001
	api_base_uri = $URL:9001/
	api_paste_config = $PREFIX/usr/share/designate-common/api-paste.ini
	[service:mdns]
	listen = 127.0.0.1:5354
	[service:worker]
	poll_delay = 0
	poll_retry_interval = 1
	threshold_percentage = 0
	END
  cat >etc/pools.yaml <<'END'
- name: default
  ns_records: [{hostname: ns.example.org., priority: 1}]
  nameservers: [{host: 127.0.0.1, port: 5354}]
  targets:
    - type: fake
      masters: [{host: 127.0.0.1, port: 5354}]
      options: {host: 127.0.0.1, port: 5354}
END
}

designate_migrate() { manage designate database sync; }

designate_start() {
  local service
  for service in api central mdns worker; do serve designate-$service; done
}

designate_populate() { manage designate pool update --file etc/pools.yaml; }
