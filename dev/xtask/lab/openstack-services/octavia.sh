# Octavia with its real API and worker, and no-op drivers in place of the amphorae.

octavia_configure() {
  conf octavia service_auth <<-END
	[api_settings]
	enabled_provider_drivers = amphora:amphora
	[oslo_messaging]
	topic = octavia
	[controller_worker]
	workers = 1
	client_ca = $DIR/state/octavia-ca.pem
	amphora_driver = amphora_noop_driver
	compute_driver = compute_noop_driver
	image_driver = image_noop_driver
	network_driver = lab
	amp_active_wait_sec = 0
	[certificates]
	ca_certificate = $DIR/state/octavia-ca.pem
	ca_private_key = $DIR/state/octavia-ca.key
	[health_manager]
	heartbeat_key = $PASSWORD
	END
  # The no-op network driver invents a balancer's port. This one makes it in Neutron.
  cat >py/labnet.py <<'END'
from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver

class Driver(NoopNetworkDriver):
    def allocate_vip(self, balancer):
        return AllowedAddressPairsDriver().allocate_vip(balancer)

    def deallocate_vip(self, vip):
        AllowedAddressPairsDriver().deallocate_vip(vip)

    def get_subnet(self, id, context=None):
        real = AllowedAddressPairsDriver()
        try:
            return real.get_subnet(id)
        except Exception:
            return super().get_subnet(id)
END
}

octavia_migrate() {
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -days 3650 \
    -keyout state/octavia-ca.key -out state/octavia-ca.pem
  octavia-db-manage --config-file etc/octavia.conf upgrade head
}

octavia_start() {
  wsgi octavia-api 9876 octavia-wsgi
  serve octavia-worker
}
