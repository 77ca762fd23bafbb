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

/// Dropping this ends the processes that it started.
pub struct Servers {
    dir: PathBuf,
    settings: Settings,
    children: Vec<Child>,
}

impl Servers {
    pub fn start(needs: &[Need], settings: Settings, dir: &Path) -> Result<Self> {
        let mut servers = Self { dir: dir.to_owned(), settings, children: Vec::new() };
        if needs.contains(&Need::Moto) {
            servers.start_moto()?;
        }
        if needs.contains(&Need::Kubernetes) {
            servers.start_kubernetes()?;
        }
        Ok(servers)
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
        self.launch("moto_server -H 127.0.0.1 -p 25000", &format!("curl -fs {url}/moto-api/"))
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
        for line in [
            "openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=kube \
             -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt",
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
