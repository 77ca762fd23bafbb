//! The groups of ignored tests, and what each needs.

/// Something to install or start, beyond what every group has: `tofu` and `terraform` on `PATH`,
/// and `TF_CLI_CONFIG_FILE` naming a mirror of the providers in [`crate::install::PEERS`].
/// `LAB_MIRRORS` lists the mirror folders as `PATH` would, for tests that run a provider themselves.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// One more in the mirror: `NAMESPACE/NAME` and a version that conda-forge has.
    Provider(&'static str, &'static str),
    /// `NAME=VERSION` from conda-forge, on `PATH`.
    Program(&'static str),
    /// `NAME@VERSION` from npm, with Node 22. Its programs are on `PATH`, and it is on `NODE_PATH`.
    Npm(&'static str),
    /// A Debian package, and a file that shows it to be installed.
    Debian(&'static str, &'static str),
    /// A browser from Debian, whose package and program have this name. Sets `LAB_BROWSER`.
    Browser(&'static str),
    /// A control plane with Heat, and cloud-init. `LAB_OPENSTACK` is a folder with its `clouds.yaml`,
    /// and `LAB_CLOUD_INIT` a script that boots with given user data.
    OpenStack,
    /// An imitation of AWS. Sets `AWS_ENDPOINT_URL`, a region and keys.
    Moto,
    /// A Kubernetes API server without nodes. Sets `KUBECONFIG`, `LAB_KUBE_HOST`, `LAB_KUBE_CA`
    /// and `LAB_KUBE_TOKEN`.
    Kubernetes,
    /// Sets `PG_CONN_STR`, which names no database, `LAB_PG_PORT` and `LAB_PG_CA`. Every user but
    /// `postgres` needs a password.
    Postgres,
    /// Sets `CONSUL_HTTP_ADDR`.
    Consul,
    /// Microsoft's emulator of Azure Storage, with the account `states`. Sets `LAB_AZURITE`.
    Azurite,
    /// An OCI registry over TLS, and `oras`. Sets `LAB_OCI_HOST` and `LAB_OCI_CA`. Its user and password are `testing`.
    OciRegistry,
    /// The clouds' own Python SDKs. `LAB_SDK_PYTHON` is a Python that has them.
    Sdks,
}

pub struct Group {
    pub name: &'static str,
    pub about: &'static str,
    pub folder: &'static str,
    /// The ignored tests whose names contain this are run.
    pub filter: &'static str,
    pub needs: &'static [Need],
    /// Whether `--ci` runs it. Together those must fit in CI's time.
    pub in_ci: bool,
}

const PUPPETEER: Need = Need::Npm("puppeteer-core@26.3.0");

pub const GROUPS: &[Group] = &[
    Group {
        name: "scenarios",
        about: "scenarios and checks with real providers; the scenarios give what tofu gives",
        folder: "crates/orogen",
        filter: "live::alone::",
        needs: &[],
        in_ci: true,
    },
    Group {
        name: "recordings",
        about: "the scenarios that have recorded answers, against a live tofu instead",
        folder: "crates/orogen",
        filter: "live::recordings::",
        needs: &[],
        in_ci: false,
    },
    Group {
        name: "handover",
        about: "orogen and tofu take turns in each scenario that goes on after an apply",
        folder: "crates/orogen",
        filter: "live::handover::",
        needs: &[],
        in_ci: true,
    },
    Group {
        name: "terraform",
        about: "scenarios give what Terraform gives, and a project moves from Terraform and back",
        folder: "crates/orogen",
        filter: "terraform::",
        needs: &[],
        in_ci: true,
    },
    Group {
        name: "stories",
        about: "generated stories agree with tofu (OROGEN_STORIES sets how many)",
        folder: "crates/orogen",
        filter: "stories::",
        needs: &[],
        in_ci: true,
    },
    Group {
        name: "aws",
        about: "the real aws provider, against moto",
        folder: "crates/orogen",
        filter: "aws::",
        needs: &[Need::Moto],
        in_ci: false,
    },
    Group {
        name: "providers",
        about: "the plugin client with real providers of every SDK",
        folder: "crates/io/plugin",
        filter: "",
        needs: &[Need::Provider("hashicorp/template", "2.2.0")],
        in_ci: true,
    },
    Group {
        name: "kubernetes",
        about: "the real kubernetes, helm and kubectl providers against an API server",
        folder: "crates/orogen",
        filter: "kubernetes::",
        needs: &[
            Need::Provider("hashicorp/kubernetes", "3.1.0"),
            Need::Provider("hashicorp/helm", "3.1.2"),
            Need::Provider("alekc/kubectl", "2.1.3"),
            Need::Kubernetes,
        ],
        in_ci: true,
    },
    Group {
        name: "eks",
        about: "the EKS example, against moto and an API server",
        folder: "crates/orogen",
        filter: "eks::",
        needs: &[Need::Provider("hashicorp/kubernetes", "3.1.0"), Need::Moto, Need::Kubernetes],
        in_ci: false,
    },
    Group {
        name: "backends",
        about: "every backend on its server, beside Terraform and OpenTofu, and signed as the vendors sign",
        folder: "crates/orogen",
        filter: "backends::",
        needs: &[
            Need::Moto,
            Need::Kubernetes,
            Need::Postgres,
            Need::Consul,
            Need::Azurite,
            Need::Sdks,
        ],
        in_ci: false,
    },
    Group {
        name: "consul-state",
        about: "the consul backend alone, on a Consul agent",
        folder: "crates/orogen",
        filter: "@consul",
        needs: &[Need::Consul],
        in_ci: true,
    },
    Group {
        name: "kube-state",
        about: "the kubernetes backend alone, on an API server",
        folder: "crates/orogen",
        filter: "@kubernetes",
        needs: &[Need::Kubernetes],
        in_ci: true,
    },
    Group {
        name: "azure-state",
        about: "the azurerm backend alone, on Azurite",
        folder: "crates/orogen",
        filter: "@azurerm",
        needs: &[Need::Azurite],
        in_ci: true,
    },
    Group {
        name: "encryption",
        about: "orogen and tofu read each other's state with keys from AWS KMS (moto) and from Vault",
        folder: "crates/orogen",
        filter: "encryption::",
        needs: &[Need::Moto, Need::Program("vault=2.0.1")],
        in_ci: false,
    },
    Group {
        name: "kills",
        about: "killed applies lose nothing (OROGEN_KILLS sets how many for each backend)",
        folder: "crates/orogen",
        filter: "kills::",
        needs: &[Need::Moto, Need::Postgres, Need::Provider("cyrilgdn/postgresql", "1.26.0")],
        in_ci: true,
    },
    Group {
        name: "ssh",
        about: "the file and remote-exec provisioners, against OpenSSH",
        folder: "crates/io/provision",
        filter: "",
        needs: &[
            Need::Debian("openssh-server", "/usr/sbin/sshd"),
            Need::Debian("openssh-client", "/usr/bin/ssh-agent"),
        ],
        in_ci: true,
    },
    Group {
        name: "install",
        about: "a loopback registry gives the same lock file and modules as with Terraform and OpenTofu",
        folder: "crates/io/install",
        filter: "",
        needs: &[Need::Debian("git", "/usr/bin/git")],
        in_ci: true,
    },
    Group {
        name: "packages",
        about: "modules from S3, OCI and Mercurial, and providers from an OCI mirror, install as with tofu",
        folder: "crates/orogen",
        filter: "packages::",
        needs: &[
            Need::Moto,
            Need::OciRegistry,
            Need::Debian("mercurial", "/usr/bin/hg"),
            Need::Debian("zstd", "/usr/bin/zstd"),
        ],
        in_ci: false,
    },
    Group {
        name: "openstack",
        about: "stacks leave what real Heat leaves, and the openstack provider of the oldest SDK works",
        folder: "crates/orogen",
        filter: "openstack::",
        needs: &[
            Need::OpenStack,
            Need::Provider("terraform-provider-openstack/openstack", "1.31.0"),
        ],
        in_ci: false,
    },
    Group {
        name: "heat-bench",
        about: "a server's stack and a group of 60 Neutron objects, timed beside real Heat",
        folder: "crates/orogen",
        filter: "heat-bench::",
        needs: &[Need::OpenStack],
        in_ci: false,
    },
    Group {
        name: "terragrunt",
        about: "Terragrunt drives orogen",
        folder: "crates/orogen",
        filter: "terragrunt::",
        needs: &[Need::Program("terragrunt=1.0.6")],
        in_ci: true,
    },
    Group {
        name: "guides",
        about: "the guides to switching and to GitHub Actions work as they are written",
        folder: "crates/orogen",
        filter: "guides::",
        needs: &[
            Need::Program("terragrunt=1.0.6"),
            Need::Program("actionlint=1.7.12"),
            Need::Debian("curl", "/usr/bin/curl"),
        ],
        in_ci: true,
    },
    Group {
        name: "page",
        about: "the page of a plan works in Chromium",
        folder: "crates/orogen",
        filter: "page::",
        needs: &[Need::Browser("chromium"), PUPPETEER],
        in_ci: true,
    },
    Group {
        name: "page-firefox",
        about: "the same in Firefox",
        folder: "crates/orogen",
        filter: "page::",
        needs: &[Need::Browser("firefox-esr"), PUPPETEER],
        in_ci: false,
    },
    Group {
        name: "pipeline",
        about: "the GitLab pipeline passes the schema, and runs under gitlab-ci-local",
        folder: "crates/orogen",
        filter: "pipeline::",
        needs: &[
            Need::Debian("git", "/usr/bin/git"),
            Need::Debian("rsync", "/usr/bin/rsync"),
            Need::Debian("curl", "/usr/bin/curl"),
            Need::Program("check-jsonschema=0.35.0"),
            Need::Npm("gitlab-ci-local@4.75.1"),
        ],
        in_ci: true,
    },
    Group {
        name: "azurerm",
        about: "the real azurerm provider validates",
        folder: "crates/orogen",
        filter: "azurerm::",
        needs: &[Need::Provider("hashicorp/azurerm", "4.74.0")],
        in_ci: false,
    },
];
