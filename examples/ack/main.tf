# A managed Kubernetes cluster on Alibaba Cloud, with one node pool.

terraform {
  required_providers {
    alicloud = { source = "aliyun/alicloud" }
  }
}

variable "name" { default = "demo" }
variable "workers" { default = 2 }

variable "node_password" {
  type      = string
  sensitive = true
}

provider "alicloud" {
  region = "cn-zhangjiakou"
}

data "alicloud_zones" "usable" {
  available_resource_creation = "VSwitch"
}

data "alicloud_instance_types" "worker" {
  availability_zone    = data.alicloud_zones.usable.zones[0].id
  cpu_core_count       = 4
  memory_size          = 8
  kubernetes_node_role = "Worker"
}

resource "alicloud_vpc" "main" {
  vpc_name   = var.name
  cidr_block = "10.8.0.0/21"
}

resource "alicloud_vswitch" "nodes" {
  vswitch_name = var.name
  vpc_id       = alicloud_vpc.main.id
  cidr_block   = "10.8.1.0/24"
  zone_id      = data.alicloud_zones.usable.zones[0].id
}

resource "alicloud_cs_managed_kubernetes" "main" {
  name_prefix     = var.name
  vswitch_ids     = [alicloud_vswitch.nodes.id]
  new_nat_gateway = true
  pod_cidr        = "172.24.0.0/16"
  service_cidr    = "172.25.0.0/20"
}

resource "alicloud_cs_kubernetes_node_pool" "workers" {
  node_pool_name = var.name
  cluster_id     = alicloud_cs_managed_kubernetes.main.id
  vswitch_ids    = [alicloud_vswitch.nodes.id]
  instance_types = [data.alicloud_instance_types.worker.instance_types[0].id]
  desired_size   = var.workers
  password       = var.node_password
}

output "cluster_id" {
  value = alicloud_cs_managed_kubernetes.main.id
}
