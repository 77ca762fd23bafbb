# A network, and an EKS cluster whose own pods run on Fargate.

terraform {
  required_providers {
    aws        = { source = "hashicorp/aws", version = "~> 6.28" }
    helm       = { source = "hashicorp/helm", version = "~> 3.1" }
    kubernetes = { source = "hashicorp/kubernetes", version = "~> 3.0" }
  }
}

variable "name" { default = "demo" }

data "aws_availability_zones" "all" {
  filter {
    name   = "opt-in-status"
    values = ["opt-in-not-required"]
  }
}

module "vpc" {
  source  = "terraform-aws-modules/vpc/aws"
  version = "6.6.0"

  name               = var.name
  cidr               = "10.0.0.0/16"
  azs                = slice(data.aws_availability_zones.all.names, 0, 2)
  private_subnets    = ["10.0.0.0/19", "10.0.32.0/19"]
  public_subnets     = ["10.0.64.0/24", "10.0.65.0/24"]
  enable_nat_gateway = true
  single_nat_gateway = true
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "21.19.0"

  name               = var.name
  kubernetes_version = "1.34"
  vpc_id             = module.vpc.vpc_id
  subnet_ids         = module.vpc.private_subnets

  # These let you, and so orogen, reach the cluster.
  endpoint_public_access                   = true
  enable_cluster_creator_admin_permissions = true

  # Pods on Fargate use the security group that EKS makes. So will the nodes.
  create_security_group      = false
  create_node_security_group = false

  fargate_profiles = {
    system = {
      selectors = [
        { namespace = "karpenter" },
        { namespace = "kube-system", labels = { k8s-app = "kube-dns" } },
      ]
    }
  }

  addons = {
    vpc-cni    = {}
    kube-proxy = {}
    coredns    = { configuration_values = jsonencode({ computeType = "Fargate" }) }
  }
}

locals {
  host        = module.eks.cluster_endpoint
  certificate = base64decode(module.eks.cluster_certificate_authority_data)
  login = {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--cluster-name", module.eks.cluster_name, "--output", "json"]
  }
}

provider "helm" {
  kubernetes = {
    host                   = local.host
    cluster_ca_certificate = local.certificate
    exec                   = local.login
  }
}

provider "kubernetes" {
  host                   = local.host
  cluster_ca_certificate = local.certificate

  exec {
    api_version = local.login.api_version
    command     = local.login.command
    args        = local.login.args
  }
}
