# Karpenter, and the kind of nodes that it may start.

# Fargate has no Pod Identity, so Karpenter gets its role through its service account.
data "aws_iam_policy_document" "service_account" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]

    principals {
      type        = "Federated"
      identifiers = [module.eks.oidc_provider_arn]
    }

    condition {
      test     = "StringEquals"
      variable = "${module.eks.oidc_provider}:sub"
      values   = ["system:serviceaccount:karpenter:karpenter"]
    }
  }
}

module "karpenter" {
  source  = "terraform-aws-modules/eks/aws//modules/karpenter"
  version = "21.19.0"

  cluster_name                            = module.eks.cluster_name
  create_pod_identity_association         = false
  iam_role_source_assume_policy_documents = [data.aws_iam_policy_document.service_account.json]
  enable_inline_policy                    = true # a managed policy has less room
}

resource "helm_release" "karpenter" {
  name             = "karpenter"
  namespace        = "karpenter"
  create_namespace = true
  repository       = "oci://public.ecr.aws/karpenter"
  chart            = "karpenter"
  version          = "1.12.2"

  values = [yamlencode({
    settings       = { clusterName = module.eks.cluster_name, interruptionQueue = module.karpenter.queue_name }
    serviceAccount = { annotations = { "eks.amazonaws.com/role-arn" = module.karpenter.iam_role_arn } }
    controller     = { resources = { requests = { cpu = "1", memory = "1Gi" }, limits = { cpu = "1", memory = "1Gi" } } }
  })]

  # Karpenter needs its route to the internet, DNS and its rights until it has removed its last node.
  depends_on = [module.vpc, module.eks, module.karpenter]
}

resource "kubernetes_manifest" "node_class" {
  manifest = {
    apiVersion = "karpenter.k8s.aws/v1"
    kind       = "EC2NodeClass"
    metadata   = { name = "default" }
    spec = {
      role                       = module.karpenter.node_iam_role_name
      amiSelectorTerms           = [{ alias = "al2023@latest" }]
      subnetSelectorTerms        = [for id in module.vpc.private_subnets : { id = id }]
      securityGroupSelectorTerms = [{ id = module.eks.cluster_primary_security_group_id }]
    }
  }

  depends_on = [helm_release.karpenter]
}

resource "kubernetes_manifest" "node_pool" {
  manifest = {
    apiVersion = "karpenter.sh/v1"
    kind       = "NodePool"
    metadata   = { name = "default" }
    spec = {
      limits = { cpu = "32" }
      template = {
        spec = {
          nodeClassRef = { group = "karpenter.k8s.aws", kind = "EC2NodeClass", name = "default" }
          requirements = [
            { key = "karpenter.sh/capacity-type", operator = "In", values = ["on-demand"] },
            { key = "kubernetes.io/arch", operator = "In", values = ["amd64"] },
          ]
        }
      }
    }
  }

  depends_on = [kubernetes_manifest.node_class]
}
