# Swift on one folder, with temporary URLs and versioned containers.

swift_configure() {
  printf '[swift-hash]\nswift_hash_path_suffix = lab\n' >etc/swift.conf
  local server
  for server in object:6200 container:6201 account:6202; do
    swift_conf "${server%:*}" "${server#*:}" "${server%:*}-server" </dev/null
  done
  local pipeline='catch_errors gatekeeper listing_formats tempurl authtoken keystoneauth copy versioned_writes'
  swift_conf proxy 8080 "$pipeline proxy-server" <<-END
	account_autocreate = true
	[filter:authtoken]
	paste.filter_factory = keystonemiddleware.auth_token:filter_factory
	www_authenticate_uri = $URL:5000/v3
	delay_auth_decision = true
	$(credentials swift | tail -n +2)
	[filter:keystoneauth]
	use = egg:swift#keystoneauth
	operator_roles = admin, member
	[filter:versioned_writes]
	use = egg:swift#versioned_writes
	allow_versioned_writes = true
	$(printf '[filter:%s]\nuse = egg:swift#%s\n' {catch_errors,gatekeeper,listing_formats,tempurl,copy}{,})
	END
  # Swift has no setting for the place of swift.conf.
  cat >py/labswift.py <<END
import runpy, sys
from swift.common import utils

utils.SWIFT_CONF_FILE = "$DIR/etc/swift.conf"
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
END
}

swift_conf() { # SERVER PORT PIPELINE: the settings all servers share, then its own from stdin
  cat >"etc/swift-$1.conf" <<-END
	[DEFAULT]
	bind_ip = 127.0.0.1
	bind_port = $2
	workers = 0
	user = $(id -un)
	swift_dir = $DIR/etc
	devices = $DIR/state/swift
	mount_check = false
	[pipeline:main]
	pipeline = $3
	[app:$1-server]
	use = egg:swift#$1
	$(cat)
	END
}

swift_migrate() {
  mkdir -p state/swift/disk
  python3 - <<'END'
from swift.common.ring import RingBuilder
for port, name in enumerate(["object", "container", "account"], 6200):
    ring = RingBuilder(4, 1, 1)
    ring.add_dev(dict(id=0, region=1, zone=1, weight=1, ip="127.0.0.1", port=port, device="disk"))
    ring.rebalance()
    ring.get_ring().save(f"etc/{name}.ring.gz")
END
}

swift_start() {
  local server
  for server in object container account proxy; do
    start swift-$server python3 py/labswift.py "$PREFIX/usr/bin/swift-$server-server" \
      "$DIR/etc/swift-$server.conf" --verbose
  done
}
