//! What an expression stands for: following its first name through scopes and imports, and each
//! later step from there.

use super::{Body, Graph, Place, Value, is_resolved_in_full};
use crate::code::language::Language;
use crate::code::references::{Expression, Meaning, Reference, Role, ScopeKind, Step};

/// How a name is about to be used. Rust lets a module, a function and a field share one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Want {
    Callee,
    Container,
    Any,
}

impl Graph<'_> {
    /// What a reference in this file stands for.
    pub(super) fn resolve<'g>(&'g self, file: usize, reference: &'g Reference) -> Value<'g> {
        self.refuel();
        let value = match reference.role {
            Role::Import(index) => self.imported(file, index, Want::Any),
            Role::Call => self.evaluate(file, &reference.expression, Want::Callee),
            Role::Use => self.evaluate(file, &reference.expression, Want::Any),
        };
        value.unwrap_or(Value::Unknown)
    }

    pub(super) fn evaluate(
        &self,
        file: usize,
        whole: &Expression,
        last: Want,
    ) -> Option<Value<'_>> {
        let here = Body { file, scope: whole.scope };
        let (mut value, mut after_super) = (None, false);
        for (position, step) in whole.steps.iter().enumerate() {
            let want = match whole.steps.get(position + 1) {
                Some(Step::Call) => Want::Callee,
                Some(Step::Path | Step::Instance) => Want::Container,
                Some(_) => Want::Any,
                None => last,
            };
            let before = match value.take() {
                Some(before) => Some(self.contents(before)?),
                None => None,
            };
            value = Some(match (before, step) {
                (None, Step::Name(name)) => self.look_up(here, whole.at, name, want)?,
                (None, Step::This | Step::Super) => Value::Object(self.this(here)?),
                (None, Step::Literal) => Value::Foreign,
                (Some(Value::Object(class) | Value::Body(class)), Step::Name(name))
                    if after_super =>
                {
                    Value::Bound(self.inherited(class, 1, name, want)?, None)
                }
                (Some(before), Step::Name(name)) => self.member(&before, name, want)?,
                (Some(Value::Object(class)), Step::Path) => Value::Body(class),
                (Some(before), Step::Path) => before,
                (Some(Value::Body(body)), Step::Call) => self.result(body)?,
                (Some(Value::Object(class)), Step::Call)
                    if self.calls_this_as_a_class(file, whole) =>
                {
                    Value::Object(class)
                }
                (Some(before), Step::Instance) => self.instance(before)?,
                _ => return None,
            });
            after_super = *step == Step::Super || (after_super && *step == Step::Path);
        }
        value
    }

    /// Python's `cls(…)` and Rust's `Self { … }`.
    fn calls_this_as_a_class(&self, file: usize, whole: &Expression) -> bool {
        match whole.steps.as_slice() {
            [Step::Name(name), Step::Call, ..] => name == "cls",
            [Step::This, Step::Call, ..] => self.language(file) == Some(Language::Rust),
            _ => false,
        }
    }

    fn instance(&self, of: Value) -> Option<Value<'_>> {
        let (Value::Body(class) | Value::Object(class)) = of else { return None };
        self.scope(class)?.kind.holds_members().then_some(Value::Object(class))
    }

    /// What calling a function or a type gives.
    fn result(&self, body: Body) -> Option<Value<'_>> {
        let scope = self.scope(body)?;
        if scope.kind != ScopeKind::Function {
            return self.instance(Value::Body(body));
        }
        self.instance(self.value_of(body.file, scope.subject.as_ref()?, Want::Container)?)
    }

    /// An expression's value, rather than the binding that holds it.
    pub(super) fn value_of(
        &self,
        file: usize,
        whole: &Expression,
        want: Want,
    ) -> Option<Value<'_>> {
        self.guarded(whole, || self.contents(self.evaluate(file, whole, want)?))
    }

    /// What bindings hold, if they all hold the same.
    pub(super) fn contents<'g>(&'g self, value: Value<'g>) -> Option<Value<'g>> {
        let Value::Bound(places, _) = value else { return Some(value) };
        let mut held = places.iter().map(|&Place { within, binding, .. }| match &binding.meaning {
            Meaning::Definition(scope) => self.definition(Body { scope: *scope, ..within }),
            // A Python class attribute may be a descriptor, and a constant is often overridden.
            Meaning::Variable(_) if self.scope(within)?.kind.holds_members() => None,
            Meaning::Variable(value) | Meaning::Field(value) => {
                // A name that holds a literal or a library's object is often given another later.
                self.value_of(within.file, value.as_ref()?, Want::Any)
                    .filter(|it| *it != Value::Foreign)
            }
            Meaning::Import(_) | Meaning::Outside => None,
        });
        let first = held.next()??;
        held.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    fn this(&self, here: Body) -> Option<Body> {
        let mut around = self.usage(here.file)?.around(here.scope);
        let (scope, _) =
            around.find(|(_, it)| it.kind.holds_members() || it.kind == ScopeKind::Detached)?;
        self.type_of(Body { scope, ..here })
    }

    /// What a bare name means at an offset in a scope.
    pub(super) fn look_up(
        &self,
        here: Body,
        at: usize,
        name: &str,
        want: Want,
    ) -> Option<Value<'_>> {
        let usage = self.usage(here.file)?;
        let language = usage.language;
        if language == Language::Rust && matches!(name, "self" | "super" | "crate") {
            return self.rust_keyword(here, name).map(Value::Body);
        }
        let (mut nested, mut skip) = (false, false);
        for (index, scope) in usage.around(here.scope) {
            if std::mem::replace(&mut skip, scope.kind == ScopeKind::Outer) {
                continue;
            }
            let (body, is_type) = (Body { scope: index, ..here }, scope.kind.holds_members());
            let mut places = self.places(body, name);
            if places.iter().any(|it| matches!(it.binding.meaning, Meaning::Outside)) {
                continue;
            }
            match language {
                Language::Python if is_type => places.retain(|it| {
                    !nested
                        && it.binding.from <= at
                        && !matches!(it.binding.meaning, Meaning::Field(_))
                }),
                Language::Rust | Language::Go if !is_type => {
                    let is_local =
                        |it: &Place| scope.kind != ScopeKind::Module && it.binding.from > 0;
                    places.retain(|it| {
                        !is_local(it) || (it.binding.from <= at && want != Want::Container)
                    });
                    if let Some(latest) =
                        places.iter().copied().filter(is_local).max_by_key(|it| it.binding.from)
                    {
                        places = vec![latest];
                    }
                }
                // An object literal's methods are reached only through the object.
                _ if scope.kind == ScopeKind::Detached && language.is_ecmascript() => {
                    places.retain(|it| self.kind_of(it).is_none());
                }
                // Of a type's own names, only its type parameters are in scope.
                _ if is_type && (is_resolved_in_full(language) || language == Language::Php) => {
                    places.retain(|it| matches!(it.binding.meaning, Meaning::Variable(_)));
                }
                _ => {}
            }
            if !places.is_empty() {
                return self.follow(places, want);
            }
            if let Some(value) = self.starred(body, name, want) {
                return Some(value);
            }
            // What a base declares comes before anything further out, and is not followed here.
            let may_inherit =
                is_type && !is_resolved_in_full(language) && language != Language::Php;
            if may_inherit && (scope.kind == ScopeKind::Impl || !scope.bases.is_empty()) {
                return None;
            }
            if language == Language::Rust && scope.kind == ScopeKind::Module {
                return self.rust_crate(name);
            }
            nested |= scope.kind != ScopeKind::Outer;
        }
        let folder = self.file(here.file)?.path.parent().filter(|_| language == Language::Go)?;
        self.in_go_package(folder, name, want)
    }

    /// The bindings of a name in one scope, but for an import that is now being followed.
    pub(super) fn places(&self, within: Body, name: &str) -> Vec<Place<'_>> {
        let bound = self.scope(within).and_then(|scope| scope.bindings.get_key_value(name));
        let all = bound.into_iter().flat_map(|(name, bindings)| {
            bindings.iter().map(move |binding| Place { within, name, binding })
        });
        all.filter(|place| !self.is_open(place.binding)).collect()
    }

    /// Replaces the imports among `places` by what they import.
    pub(super) fn follow<'g>(&'g self, places: Vec<Place<'g>>, want: Want) -> Option<Value<'g>> {
        let (mut found, mut others) = (Vec::new(), Vec::new());
        for place in places {
            let Meaning::Import(index) = place.binding.meaning else {
                found.push(place);
                continue;
            };
            match self.guarded(place.binding, || self.imported(place.within.file, index, want))? {
                Value::Bound(places, _) => found.extend(places),
                other => others.push(other),
            }
        }
        found.dedup();
        others.dedup();
        let is_module = |it: &Place| self.kind_of(it) == Some(ScopeKind::Module);
        if found.iter().any(is_module) && !found.iter().all(is_module) {
            found.retain(|it| is_module(it) == (want == Want::Container));
        }
        match (found.is_empty(), others.len()) {
            (false, 0) => Some(Value::Bound(found, None)),
            (true, 1) => others.pop(),
            _ => None,
        }
    }

    /// The kind of scope that a definition opens.
    pub(super) fn kind_of(&self, place: &Place) -> Option<ScopeKind> {
        let Meaning::Definition(scope) = place.binding.meaning else { return None };
        Some(self.scope(Body { scope, ..place.within })?.kind)
    }

    /// A name that one of a scope's `*` imports supplies. The last to be imported wins.
    pub(super) fn starred(&self, body: Body, name: &str, want: Want) -> Option<Value<'_>> {
        let usage = self.usage(body.file)?;
        if usage.language == Language::Python && name.starts_with('_') {
            return None;
        }
        let stars = usage
            .imports
            .iter()
            .filter(|it| it.scope == body.scope && it.name.as_deref() == Some("*"));
        stars.rev().find_map(|star| {
            let value =
                self.guarded(star, || self.member(&self.module(body.file, star)?, name, want));
            value.filter(|value| *value != Value::Foreign)
        })
    }

    pub(super) fn imported(&self, file: usize, index: usize, want: Want) -> Option<Value<'_>> {
        let import = self.usage(file)?.imports.get(index)?;
        match import.name.as_deref() {
            Some(name) if import.module.is_empty() => {
                self.look_up(Body { file, scope: import.scope }, 0, name, want)
            }
            Some("*") | None => self.module(file, import),
            Some(name) => self.member(&self.module(file, import)?, name, want),
        }
    }
}
