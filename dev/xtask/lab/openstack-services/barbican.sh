# Barbican, which keeps secrets in its database and carries out orders at once.

barbican_configure() {
  conf barbican <<-END
	host_href = $URL:9311
	sql_connection = $(dsn barbican)
	db_auto_create = false
	[simple_crypto_plugin]
	kek = $(printf %032d 0 | base64)
	END
  # Barbican's own script has no setting for the place of this file.
  cat >py/labbarbican.py <<END
from paste import deploy
application = deploy.loadapp("config:$PREFIX/usr/share/barbican-common/barbican-api-paste.ini")
END
}

barbican_migrate() { barbican-manage db upgrade; }

barbican_start() { wsgi barbican 9311 "$DIR/py/labbarbican.py"; }
