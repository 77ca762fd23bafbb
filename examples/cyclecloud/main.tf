# A Slurm cluster on Azure CycleCloud, through the provider that is built into orogen.

terraform {
  required_providers {
    cyclecloud = { source = "hashicorp/cyclecloud", version = "~> 1.0" }
  }
}

variable "endpoint" { type = string }
variable "username" { type = string }
variable "subnet_id" { type = string }
variable "max_nodes" { default = 10 }

variable "password" {
  type      = string
  sensitive = true
}

variable "ca_certificate" {
  description = "The server's certificate in PEM, if it is self-signed."
  type        = string
  default     = null
}

provider "cyclecloud" {
  endpoint       = var.endpoint
  username       = var.username
  password       = var.password
  ca_certificate = var.ca_certificate
}

data "cyclecloud_template" "slurm" {
  name = "slurm"
}

resource "cyclecloud_cluster" "main" {
  name        = "research"
  template_id = data.cyclecloud_template.slurm.id
  credentials = "azure" # what the server calls your Azure account

  azure {
    location = "eastus"
  }

  node {
    machine_type = "Standard_D2s_v3"
    subnet_id    = var.subnet_id
  }

  queue {
    name         = "hpc"
    machine_type = "Standard_D4s_v3"
    max_nodes    = var.max_nodes
  }

  parameters = {
    FilesystemSize = 200
  }
}

output "scheduler" {
  value = cyclecloud_cluster.main.head_ip
}
