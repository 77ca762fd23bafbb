//! Installs programs from conda-forge and Debian, once, and says where they are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::groups::Need;
use crate::{Result, is_root, run};

/// Terraform, OpenTofu and the providers that every group has.
pub const PEERS: &[&str] = &[
    "opentofu=1.11.5",
    "terraform=1.15.5",
    "terraform-provider-archive=2.8.0",
    "terraform-provider-aws=6.46.0",
    "terraform-provider-cloudinit=2.4.0",
    "terraform-provider-external=2.4.0",
    "terraform-provider-http=3.6.0",
    "terraform-provider-local=2.9.0",
    "terraform-provider-null=3.3.0",
    "terraform-provider-random=3.9.0",
    "terraform-provider-time=0.14.0",
    "terraform-provider-tls=4.3.0",
];
const SERVERS: &[&str] = &[
    "python=3.12",
    "pip",
    "curl",
    "openssl",
    "etcd=3.4.16",
    "kubernetes-server=1.34.3",
    "kubernetes-client=1.34.3",
];
const MOTO: &str = "moto[server]==5.2.7";
const NODE: &str = "nodejs=22.22.3";

const POSTGRES: &str = "postgresql=17.10";
const CONSUL: &str = "consul=1.7.3";
const AZURITE: &str = "azurite@3.37.0";
const ORAS: &str = "oras=1.2.3";
const SDKS: &[&str] = &[
    "aliyun-python-sdk-core==2.16.1",
    "botocore==1.45.8",
    "cos-python-sdk-v5==1.9.44",
    "freezegun==1.5.5",
    "oss2==2.19.1",
    "tablestore==6.4.8",
    "tencentcloud-sdk-python-common==3.1.195",
];

/// Terraform and OpenTofu default to different hosts, and neither follows a link to a host's folder.
const HOSTS: [&str; 2] = ["registry.opentofu.org", "registry.terraform.io"];
/// Where conda-forge puts every provider, whoever made it.
const PLUGINS: &str = "plugins/registry.terraform.io/hashicorp";

/// Environment variables.
pub type Settings = Vec<(&'static str, OsString)>;

pub struct Lab {
    dir: PathBuf,
    services: PathBuf,
}

impl Lab {
    pub fn locate() -> Result<Self> {
        let place = |variable, name| -> Result<PathBuf> {
            let default = || Some(env::home_dir()?.join(".cache").join(name));
            let dir = env::var_os(variable).map(PathBuf::from).or_else(default);
            Ok(std::path::absolute(dir.ok_or("there is no home folder")?)?)
        };
        Ok(Self {
            dir: place("OROGEN_LAB_DIR", "orogen-lab")?,
            services: place("OROGEN_SERVICES_DIR", "orogen-services")?,
        })
    }

    /// Each step leaves its mark last, so one that was interrupted is done again.
    pub fn install(&self, needs: &[Need]) -> Result {
        fs::create_dir_all(&self.dir)?;
        let lock = fs::File::create(self.dir.join("install.lock"))?;
        lock.lock()?;
        let (peers, mirror) = (self.dir.join("peers"), self.dir.join("mirror"));
        if !self.dir.join("cli.tfrc").exists() {
            create(&peers, PEERS)?;
            remove(&mirror)?;
            add_to_mirror(&peers, &mirror, "hashicorp")?;
            fs::write(self.dir.join("cli.tfrc"), cli_config(&[mirror]))?;
        }
        needs.iter().try_for_each(|need| self.install_one(*need))
    }

    fn install_one(&self, need: Need) -> Result {
        match need {
            Need::Provider(address, version) => {
                let (namespace, name) = address.split_once('/').ok_or("no namespace")?;
                let package = format!("terraform-provider-{name}={version}");
                let prefix = self.provider_prefix(address, version);
                once(&prefix, || {
                    create(&prefix, &[&package])?;
                    add_to_mirror(&prefix, &prefix.join("mirror"), namespace)
                })
            }
            Need::OpenStack => crate::openstack::install(),
            Need::Program(package) => {
                let prefix = self.program_prefix(package);
                once(&prefix, || create(&prefix, &[package]))
            }
            Need::Npm(package) => {
                self.install_one(Need::Program(NODE))?;
                let (node, prefix) = (self.program_prefix(NODE), self.program_prefix(package));
                let mut npm = Command::new(node.join("bin/node"));
                npm.arg(node.join("bin/npm")).args(["install", "--ignore-scripts", "--no-audit"]);
                once(&prefix, || run(npm.arg("--prefix").arg(&prefix).arg(package)))
            }
            Need::Postgres => self.install_one(Need::Program(POSTGRES)),
            Need::Consul => self.install_one(Need::Program(CONSUL)),
            Need::Azurite => self.install_one(Need::Npm(AZURITE)),
            Need::OciRegistry => {
                debian("docker-registry", "/usr/bin/docker-registry")?;
                self.install_one(Need::Program(ORAS))
            }
            Need::Sdks => {
                let prefix = self.dir.join("sdks");
                once(&prefix, || {
                    create(&prefix, &["python=3.12", "pip"])?;
                    let mut python = Command::new(prefix.join("bin/python"));
                    run(python.args(["-m", "pip", "install", "--quiet"]).args(SDKS))
                })
            }
            Need::Browser(name) => debian(name, &format!("/usr/bin/{name}")),
            Need::Debian(package, file) => debian(package, file),
            Need::Moto | Need::Kubernetes if self.services.join("bin/moto_server").exists() => {
                Ok(())
            }
            Need::Moto | Need::Kubernetes => {
                create(&self.services, SERVERS)?;
                let mut python = Command::new(self.services.join("bin/python"));
                run(python.args(["-m", "pip", "install", "--quiet", MOTO]))
            }
        }
    }

    fn provider_prefix(&self, address: &str, version: &str) -> PathBuf {
        self.dir.join(format!("providers/{address}-{version}"))
    }

    fn program_prefix(&self, package: &str) -> PathBuf {
        self.dir.join("programs").join(package.replace('=', "-"))
    }

    /// The variables under which every tool finds what was installed, and nothing calls home.
    pub fn settings(&self, needs: &[Need], scratch: &Path) -> Result<Settings> {
        let mut programs = vec![self.dir.join("peers/bin")];
        let mut mirrors = vec![self.dir.join("mirror")];
        let mut node_modules = Vec::new();
        let mut with_node = |package| {
            let modules = self.program_prefix(package).join("node_modules");
            node_modules.push(modules.clone());
            [self.program_prefix(NODE).join("bin"), modules.join(".bin")]
        };
        for need in needs {
            match need {
                Need::Npm(package) => programs.extend(with_node(package)),
                Need::Azurite => programs.extend(with_node(AZURITE)),
                Need::Provider(address, version) => {
                    mirrors.push(self.provider_prefix(address, version).join("mirror"));
                }
                Need::Program(package) => programs.push(self.program_prefix(package).join("bin")),
                Need::Moto | Need::Kubernetes => programs.push(self.services.join("bin")),
                Need::Postgres => programs.push(self.program_prefix(POSTGRES).join("bin")),
                Need::Consul => programs.push(self.program_prefix(CONSUL).join("bin")),
                Need::OciRegistry => programs.push(self.program_prefix(ORAS).join("bin")),
                Need::Browser(_) | Need::Debian(..) | Need::OpenStack | Need::Sdks => {}
            }
        }
        programs.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let config = scratch.join("cli.tfrc");
        fs::write(&config, cli_config(&mirrors))?;
        Ok(vec![
            ("PATH", env::join_paths(programs)?),
            ("TF_CLI_CONFIG_FILE", config.into()),
            ("LAB_MIRRORS", env::join_paths(mirrors)?),
            ("NODE_PATH", env::join_paths(node_modules)?),
            ("LAB_SDK_PYTHON", self.dir.join("sdks/bin/python").into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("NO_PROXY", "*".into()),
            ("no_proxy", "*".into()),
        ])
    }
}

fn once(prefix: &Path, install: impl FnOnce() -> Result) -> Result {
    let mark = prefix.join("complete");
    if !mark.exists() {
        install()?;
        fs::write(mark, "")?;
    }
    Ok(())
}

fn remove(dir: &Path) -> Result {
    if dir.exists() {
        fs::remove_dir_all(dir)?;
    }
    Ok(())
}

fn create(prefix: &Path, packages: &[&str]) -> Result {
    println!("Installing {} in {}", packages.join(" "), prefix.display());
    // The folder may be one that a setting named by mistake: remove only what micromamba made.
    if prefix.join("conda-meta").exists() {
        remove(prefix)?;
    }
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"]);
    run(micromamba.arg(prefix).args(packages))
}

fn add_to_mirror(prefix: &Path, mirror: &Path, namespace: &str) -> Result {
    for host in HOSTS {
        fs::create_dir_all(mirror.join(host))?;
        let (from, to) = (prefix.join(PLUGINS), mirror.join(host).join(namespace));
        run(Command::new("cp").arg("-al").args([from, to]))?;
    }
    Ok(())
}

fn cli_config(mirrors: &[PathBuf]) -> String {
    let method = |dir: &PathBuf| format!("  filesystem_mirror {{ path = {dir:?} }}\n");
    let methods: String = mirrors.iter().map(method).collect();
    format!("provider_installation {{\n{methods}}}\n")
}

/// Installs a Debian package, unless `file` shows it to be there.
pub fn debian(package: &str, file: &str) -> Result {
    if Path::new(file).exists() {
        return Ok(());
    }
    apt(&["update", "-q"])?;
    apt(&["install", "-qy", "--no-install-recommends", package])
}

fn apt(arguments: &[&str]) -> Result {
    let mut command = Command::new(if is_root() { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    run(command.args(["-o", "DPkg::Lock::Timeout=600"]).args(arguments))
}
