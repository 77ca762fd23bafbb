//! A scope that stands for `tests/expressions/context/main.tf`, before anything is applied.

use std::path::PathBuf;

use orogen_addr::clean_file_path;
use orogen_lang::{
    Context, DiskHost, Expression, Phase, STACK_SIZE, Scope, Traversal, TypeConstraint, constant,
};
use orogen_syntax::{Diagnostic, Diagnostics, Expr, Sources, parse_expression, parse_file};
use orogen_value::{Marks, Value};

pub fn expressions_folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/expressions")
}

/// Runs a test on as much stack as the evaluator asks for.
pub fn with_stack(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(test);
    thread.unwrap().join().unwrap();
}

pub struct Fixture {
    pub sources: Sources,
    pub host: DiskHost,
    /// By their first two names, such as `var.zones`.
    values: Vec<(String, Value)>,
}

impl Fixture {
    pub fn new() -> Fixture {
        let folder = expressions_folder().join("context");
        let (sources, mut errors) = (Sources::new(), Diagnostics::new());
        let file = parse_file(
            &sources,
            "main.tf",
            &std::fs::read(folder.join("main.tf")).unwrap(),
            &mut errors,
        );
        assert!(errors.is_empty(), "{errors}");
        let host = DiskHost::new(Phase::Console).in_folder(&folder).with_home(std::env::home_dir());
        let mut fixture = Fixture { sources, host, values: Vec::new() };
        for block in file.items().blocks_of("variable") {
            let settings = block.body.items();
            let mut value = constant(settings.expr("default").unwrap()).unwrap();
            if let Some(ty) = settings.expr("type") {
                value = TypeConstraint::parse(ty).unwrap().apply(&value).unwrap();
            }
            let marks = settings.expr("sensitive").map_or(Marks::NONE, |_| Marks::SENSITIVE);
            fixture.set(&format!("var.{}", block.labels[0]), value.with_marks(marks));
        }
        fixture.set("local.unknown", Value::DYNAMIC);
        fixture.set("terraform_data.later", Value::DYNAMIC);
        fixture.set("path.module", ".".into());
        fixture.set("path.cwd", clean_file_path(std::path::absolute(&folder).unwrap()).into());
        fixture.set("path.root", ".".into());
        fixture.set("terraform.workspace", "default".into());
        fixture
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.values.insert(0, (name.to_owned(), value));
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(self, &self.host, &self.sources)
    }

    pub fn parse(&self, text: &str) -> Result<Expr, Diagnostics> {
        parse_expression(&self.sources, "test", text)
    }

    pub fn evaluate(&self, text: &str) -> Result<Value, Diagnostics> {
        Expression::compile(&self.parse(text)?).evaluate(&self.context())
    }

    /// The line and summary of each diagnostic.
    pub fn places(&self, errors: &Diagnostics) -> Vec<String> {
        let line = |error: &Diagnostic| {
            let span = error.span.unwrap();
            self.sources.get(span.file).unwrap().position(span.start).line
        };
        errors.iter().map(|error| format!("{}: {}", line(error), error.summary)).collect()
    }
}

impl Scope for Fixture {
    fn lookup(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let wanted = reference.attr(0).map(|name| format!("{}.{name}", reference.root));
        match self.values.iter().find(|(name, _)| Some(name) == wanted.as_ref()) {
            Some((_, value)) => Ok((value.clone(), 1)),
            None => Err(Diagnostic::error(
                orogen_syntax::codes::INVALID_SYNTAX.titled("Undeclared"),
                reference.to_string(),
            )
            .at(reference.span())
            .into()),
        }
    }
}
