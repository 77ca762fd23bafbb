# Aodh's API alone. Nothing evaluates an alarm, so a test sets its state.

aodh_configure() {
  conf aodh service_credentials <<-END
	[api]
	paste_config = $PREFIX/usr/share/aodh-common/api-paste.ini
	END
  # Aodh asks Gnocchi whether it can evaluate an alarm. This answers that it can.
  # It is also the one address from which Glance may download an image.
  cat >py/labgnocchi.py <<'END'
import json

def application(request, respond):
    request["wsgi.input"].read()
    methods = ["count", "last", "max", "mean", "min", "rate:mean", "sum"]
    body = json.dumps({"aggregation_methods": methods, "measures": {}}).encode()
    respond("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]
END
}

aodh_migrate() { aodh-dbsync --config-file etc/aodh.conf; }

aodh_start() {
  wsgi aodh 8042 aodh-api
  wsgi gnocchi 8041 "$DIR/py/labgnocchi.py"
}
