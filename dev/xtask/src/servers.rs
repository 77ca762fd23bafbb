//! Servers on loopback. The namespace is new, so every port is free.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::groups::Need;
use crate::install::Settings;
use crate::{Result, run};

const PATIENCE: Duration = Duration::from_secs(180);

/// A bucket and a lock table, for the `s3` backend.
const MOTO_STATE_STORE: &str = "import boto3
boto3.client('s3', 'us-east-1').create_bucket(Bucket='states')
boto3.client('dynamodb', 'us-west-2').create_table(
    TableName='locks', BillingMode='PAY_PER_REQUEST',
    KeySchema=[{'AttributeName': 'LockID', 'KeyType': 'HASH'}],
    AttributeDefinitions=[{'AttributeName': 'LockID', 'AttributeType': 'S'}])";

/// Dropping this ends the processes that it started.
pub struct Servers {
    dir: PathBuf,
    settings: Settings,
    children: Vec<Child>,
}

impl Servers {
    pub fn start(needs: &[Need], settings: Settings, dir: &Path) -> Result<Self> {
        let mut servers = Self { dir: dir.to_owned(), settings, children: Vec::new() };
        for need in needs {
            match need {
                Need::Moto => servers.start_moto()?,
                Need::Kubernetes => servers.start_kubernetes()?,
                Need::Postgres => servers.start_postgres()?,
                Need::Consul => servers.start_consul()?,
                Need::Azurite => servers.start_azurite()?,
                Need::OciRegistry => servers.start_oci_registry()?,
                Need::Browser(name) => {
                    servers.settings.push(("LAB_BROWSER", format!("/usr/bin/{name}").into()))
                }
                _ => {}
            }
        }
        Ok(servers)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Gives a command the variables that lead to the programs and the servers.
    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs(self.settings.iter().cloned())
    }

    fn start_moto(&mut self) -> Result {
        let url = "http://127.0.0.1:25000";
        self.settings.extend([
            ("AWS_ENDPOINT_URL", url.into()),
            ("AWS_ACCESS_KEY_ID", "testing".into()),
            ("AWS_SECRET_ACCESS_KEY", "testing".into()),
            ("AWS_REGION", "us-west-2".into()),
            // Without AWS's managed policies, attaching one to a role fails.
            ("MOTO_IAM_LOAD_MANAGED_POLICIES", "true".into()),
            ("MOTO_PORT", "25000".into()),
        ]);
        self.launch("moto_server -H 127.0.0.1 -p 25000", &format!("curl -fs {url}/moto-api/"))?;
        run(self.command("python -c").arg(MOTO_STATE_STORE))
    }

    fn start_postgres(&mut self) -> Result {
        // It refuses to run as root. In this namespace our own files are another user's.
        let unprivileged = "unshare --map-user=65534 --map-group=65534";
        self.settings.extend([
            ("PG_CONN_STR", "postgres://postgres@127.0.0.1:25432/?sslmode=disable".into()),
            ("LAB_PG_PORT", "25432".into()),
            ("LAB_PG_CA", self.dir.join("postgres/server.crt").into()),
        ]);
        run(&mut self
            .command(&format!("{unprivileged} initdb -D postgres -U postgres -E UTF8 --no-sync")))?;
        self.self_sign("postgres/server")?;
        let rules =
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
        fs::write(self.dir.join("postgres/pg_hba.conf"), rules)?;
        self.launch(
            &format!("{unprivileged} postgres -D postgres -h 127.0.0.1 -p 25432 -l -F -c unix_socket_directories="),
            "pg_isready -h 127.0.0.1 -p 25432 -U postgres",
        )
    }

    fn start_consul(&mut self) -> Result {
        self.settings.push(("CONSUL_HTTP_ADDR", "127.0.0.1:8500".into()));
        let config = "disable_update_check = true\nconnect { enabled = false }\n";
        fs::write(self.dir.join("consul.hcl"), config)?;
        self.launch(
            "consul agent -dev -config-file consul.hcl -log-level warn",
            "consul kv put ready",
        )
    }

    fn start_azurite(&mut self) -> Result {
        let url = "https://127.0.0.1:20000";
        // The key is the stand-ins' secret, in base64.
        let account = "states:c3RhbmQtaW4tc2VjcmV0";
        self.settings.extend([("LAB_AZURITE", url.into()), ("AZURITE_ACCOUNTS", account.into())]);
        self.self_sign("azurite")?;
        self.launch(
            "azurite-blob --blobHost 127.0.0.1 --blobPort 20000 --inMemoryPersistence --silent \
             --skipApiVersionCheck --disableTelemetry --oauth basic --cert azurite.crt --key azurite.key",
            &format!("curl -sk {url}"),
        )
    }

    fn start_oci_registry(&mut self) -> Result {
        let (host, certificate) = ("127.0.0.1:25001", self.dir.join("registry.crt"));
        self.settings.extend([("LAB_OCI_HOST", host.into()), ("LAB_OCI_CA", certificate.into())]);
        self.self_sign("registry")?;
        // The password is `testing`, under bcrypt.
        let user = "testing:$2b$04$abcdefghijklmnopqrstuukLc2PHe.9WZZHWQy66hmFX3GqMg2QKa";
        fs::write(self.dir.join("htpasswd"), user)?;
        let config = format!(
            "version: 0.1\nstorage: {{inmemory: {{}}}}\nauth: {{htpasswd: {{realm: lab, path: htpasswd}}}}\n\
             http: {{addr: {host:?}, tls: {{certificate: registry.crt, key: registry.key}}}}\n"
        );
        fs::write(self.dir.join("registry.yml"), config)?;
        self.launch("docker-registry serve registry.yml", &format!("curl -sk https://{host}/v2/"))
    }

    /// Makes `NAME.key`, and `NAME.crt` for 127.0.0.1.
    fn self_sign(&self, name: &str) -> Result {
        run(&mut self.command(&format!(
            "openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lab \
             -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        )))
    }

    fn start_kubernetes(&mut self) -> Result {
        let (url, etcd, token) = ("https://127.0.0.1:26443", "http://127.0.0.1:2379", "testing");
        self.settings.extend([
            ("LAB_KUBE_HOST", url.into()),
            ("LAB_KUBE_CA", self.dir.join("tls.crt").into()),
            ("LAB_KUBE_TOKEN", token.into()),
            ("KUBECONFIG", self.dir.join("kubeconfig").into()),
        ]);
        let users = format!("{token},admin,admin,system:masters\n");
        fs::write(self.dir.join("tokens.csv"), users)?;
        self.self_sign("tls")?;
        for line in [
            &format!(
                "kubectl config set-cluster lab --server {url} --certificate-authority tls.crt --embed-certs"
            ),
            &format!("kubectl config set-credentials lab --token {token}"),
            "kubectl config set-context lab --cluster lab --user lab",
            "kubectl config use-context lab",
        ] {
            run(&mut self.command(line))?;
        }
        self.launch(
            &format!(
                "etcd --data-dir etcd --listen-client-urls {etcd} --advertise-client-urls {etcd}"
            ),
            &format!("curl -fs {etcd}/health"),
        )?;
        self.launch(
            &format!(
                "kube-apiserver --etcd-servers {etcd} --bind-address 127.0.0.1 --secure-port 26443 \
                 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
                 --service-cluster-ip-range 10.96.0.0/16 --tls-cert-file tls.crt \
                 --tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode RBAC \
                 --service-account-issuer lab --service-account-key-file tls.key \
                 --service-account-signing-key-file tls.key"
            ),
            "kubectl get --raw /readyz",
        )?;
        // Without these controllers, a deleted namespace never goes away.
        self.launch(
            "kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
             --controllers namespace,garbagecollector,serviceaccount",
            "kubectl get serviceaccount default",
        )
    }

    /// A silent command, from words that spaces separate.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        self.configure(&mut command).args(words).current_dir(&self.dir);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Starts a server, and waits until `probe` succeeds.
    fn launch(&mut self, server: &str, probe: &str) -> Result {
        let (mut server, mut probe) = (self.command(server), self.command(probe));
        let name = server.get_program().display().to_string();
        let log_path = self.dir.join(format!("{name}.log"));
        let log = File::create(&log_path)?;
        let child = server.stdout(log.try_clone()?).stderr(log).spawn();
        let child = child.map_err(|error| format!("cannot run {name}: {error}"))?;
        let child = self.children.push_mut(child);
        let deadline = Instant::now() + PATIENCE;
        while !probe.status()?.success() {
            if child.try_wait()?.is_some() || Instant::now() > deadline {
                let log = fs::read_to_string(log_path)?;
                return Err(format!("{name} did not start:\n{log}").into());
            }
            thread::sleep(Duration::from_millis(300));
        }
        Ok(())
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        for child in self.children.iter_mut().rev() {
            // One that has already ended needs no ending.
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
