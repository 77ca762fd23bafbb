//! The `AWS::` types that are only other spellings of OpenStack's own.

use orogen_heat::resource_type::{Property, ResourceType, Shape};
use orogen_heat::{Action, Job, Outcome};
use serde_json::{Value, json};

use crate::api::Api;
use crate::driver::CloudType;
use crate::identity::Service;
use crate::json::{given, items, present, text};
use crate::{neutron, swift};

pub static TYPES: &[&dyn CloudType] = &[&BUCKET, &SECURITY_GROUP];

/// A type whose work another does.
struct Alias {
    kind: ResourceType,
    target: &'static dyn CloudType,
    /// Converts its properties to those of the target.
    translate: fn(&Api, &Value) -> Outcome<Value>,
}

impl CloudType for Alias {
    fn kind(&self) -> &ResourceType {
        &self.kind
    }

    fn service(&self) -> Service {
        self.target.service()
    }

    fn recover(&self, api: &Api, job: &mut Job<'_>) -> Outcome<()> {
        self.target.recover(api, job)
    }

    fn act(&self, api: &Api, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        job.properties = (self.translate)(api, &job.properties)?;
        if action == Action::Update {
            job.previous = (self.translate)(api, &job.previous)?;
        }
        self.target.act(api, action, job)
    }
}

const TAG: Shape =
    Shape::Record(&[Property::text("Key").required(), Property::text("Value").required()]);
const WEBSITE: Shape =
    Shape::Record(&[Property::text("ErrorDocument"), Property::text("IndexDocument")]);
const ACCESS: &[&str] = &[
    "Private",
    "PublicRead",
    "PublicReadWrite",
    "AuthenticatedRead",
    "BucketOwnerRead",
    "BucketOwnerFullControl",
];

static BUCKET: Alias = Alias {
    kind: ResourceType {
        name: "AWS::S3::Bucket",
        attributes: &["DomainName", "WebsiteURL"],
        properties: &[
            Property::text("AccessControl").one_of(ACCESS),
            Property::list("Tags", &TAG),
            Property::new("WebsiteConfiguration", WEBSITE),
        ],
        ..ResourceType::DEFAULT
    },
    target: &swift::CONTAINER,
    translate: |api, bucket| {
        let site = &bucket["WebsiteConfiguration"];
        let mut meta =
            json!({"Web-Index": site["IndexDocument"], "Web-Error": site["ErrorDocument"]});
        for tag in items(&bucket["Tags"]) {
            meta[format!("S3-Tag-{}", text(&tag["Key"]))] = tag["Value"].clone();
        }
        let token = api.token()?;
        let (owner, anyone) = (&*format!("{}:{}", token.project_name, token.user_name), ".r:*");
        let (readers, writers) = match text(&bucket["AccessControl"]) {
            "PublicRead" => (anyone, owner),
            "PublicReadWrite" => (anyone, anyone),
            "AuthenticatedRead" => (&*token.project_name, owner),
            _ => (owner, owner),
        };
        Ok(
            json!({"X-Container-Meta": present(meta), "X-Container-Read": readers, "X-Container-Write": writers}),
        )
    },
};

const RULE: Shape = Shape::Record(&[
    Property::text("CidrIp").format("ip_or_cidr"),
    Property::integer("FromPort", -1, 65535),
    Property::text("IpProtocol"),
    Property::text("SourceSecurityGroupId")
        .names("neutron.security_group")
        .once_called("SourceSecurityGroupName"),
    Property::refused("SourceSecurityGroupOwnerId", "Give the group's id"),
    Property::integer("ToPort", -1, 65535),
]);

static SECURITY_GROUP: Alias = Alias {
    kind: ResourceType {
        name: "AWS::EC2::SecurityGroup",
        properties: &[
            Property::text("GroupDescription").required(),
            Property::list("SecurityGroupEgress", &RULE).updatable(),
            Property::list("SecurityGroupIngress", &RULE).updatable(),
            // A group of Neutron's belongs to no network, so Heat does nothing with this either.
            Property::text("VpcId"),
        ],
        ..ResourceType::DEFAULT
    },
    target: &neutron::security::GROUP,
    translate: |_, group| {
        let lists = [("SecurityGroupIngress", "ingress"), ("SecurityGroupEgress", "egress")];
        let rules = lists
            .iter()
            .flat_map(|(list, direction)| items(&group[list]).iter().map(|it| rule(it, direction)));
        Ok(json!({"description": group["GroupDescription"], "rules": rules.collect::<Value>()}))
    },
};

fn rule(rule: &Value, direction: &str) -> Value {
    let group = &rule["SourceSecurityGroupId"];
    present(json!({
        "direction": direction,
        "ethertype": "IPv4",
        // -1 stands for every port.
        "port_range_min": rule["FromPort"].as_u64(),
        "port_range_max": rule["ToPort"].as_u64(),
        "protocol": given(&rule["IpProtocol"]),
        "remote_group_id": group,
        "remote_ip_prefix": rule["CidrIp"],
        "remote_mode": if group.is_null() { "remote_ip_prefix" } else { "remote_group_id" },
    }))
}
