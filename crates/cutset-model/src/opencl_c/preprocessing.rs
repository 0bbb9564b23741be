//! What the preprocessor makes of an argument's declaration, in terms of a kernel's parameters.

use super::outline::{Branch, Declaration, Definition, Outline, Place, Word};
use crate::data::Element;
use crate::expr::{Binary, Term, Unary, Value, Variable};
use crate::kernel::Kernel;
use crate::tokens::{self, after_brackets};

/// Where a source has more of anything than this, the answer is left unknown: words in a condition or in a
/// declaration, branches inside each other, definitions of one name, or values that name an address space.
const MAX_COUNT: usize = 32;
/// A larger condition would slow the pruning down.
const MAX_TERM_SIZE: u32 = 2000;
const QUALIFIERS: [&str; 9] =
    ["const", "restrict", "volatile", "signed", "global", "local", "constant", "private", "restrict__"];
const COMPARISONS: [(&str, Binary); 6] = [
    ("==", Binary::Equal),
    ("!=", Binary::NotEqual),
    ("<", Binary::Less),
    ("<=", Binary::LessEqual),
    (">", Binary::Greater),
    (">=", Binary::GreaterEqual),
];

/// A source, with the kernel whose macros it is compiled with.
pub(crate) struct Preprocessing<'a> {
    pub outline: &'a Outline,
    pub kernel: &'a Kernel,
}

impl Preprocessing<'_> {
    /// The type of the argument or of its elements, if that is the same in every configuration.
    pub fn element(&self, argument: &Declaration) -> Option<Element> {
        let mut words = Vec::new();
        for Word { text, .. } in &argument.words {
            match self.definitions(text) {
                _ if self.is_set_from_outside(text) => return None,
                [] => words.push(text.as_str()),
                [only] => words.extend(only.body.iter().map(String::as_str)),
                _ => return None,
            }
        }
        words.retain(|word| *word != "*" && !QUALIFIERS.contains(&word.trim_start_matches("__")));
        Element::from_c_name(&if words == ["unsigned"] { "uint".to_owned() } else { words.join(" ") })
    }

    /// A term that is true for the configurations in which the argument is known to be `__constant`.
    pub fn is_constant(&self, argument: &Declaration) -> Term {
        let says_so = |word: &Word| {
            let spells_it = self.spells_constant(&word.text)?;
            Some(self.is_kept(word.branch)?.binary(Binary::And, spells_it))
        };
        let term = any(argument.words.iter().take(MAX_COUNT).filter_map(says_so));
        if term.size() > MAX_TERM_SIZE { any([]) } else { term }
    }

    /// When `word` stands for `__constant`. `None` if it never does, or if that is unknown.
    fn spells_constant(&self, word: &str) -> Option<Term> {
        if names_constant(word) {
            return Some(Term::constant(Value::Bool(true)));
        }
        if let Some(position) = self.parameter(word) {
            let is_it = |value: &&Value| value.as_str().is_some_and(|text| text.split_whitespace().any(names_constant));
            let equals = |value: &Value| parameter_term(position).binary(Binary::Equal, Term::constant(*value));
            let values = self.kernel.parameters[position].values.iter().filter(is_it);
            return values.take(MAX_COUNT).map(equals).reduce(|left, right| left.binary(Binary::Or, right));
        }
        let definitions = self.definitions(word);
        let says_so = |definition: &&Definition| definition.body.iter().any(|word| names_constant(word));
        if definitions.len() > MAX_COUNT
            || !definitions.iter().any(|own| says_so(&own))
            || self.is_set_from_outside(word)
        {
            return None;
        }
        let constant = any(definitions.iter().filter(says_so).filter_map(|own| self.is_kept(own.branch)));
        let others = definitions.iter().filter(|own| !says_so(own)).map(|own| self.is_kept(own.branch));
        Some(constant.binary(Binary::And, any(others.collect::<Option<Vec<_>>>()?).unary(Unary::Not)))
    }

    /// When the preprocessor keeps what stands at `place`, if that depends only on the kernel's parameters.
    fn is_kept(&self, mut place: Place) -> Option<Term> {
        let mut conditions = Vec::new();
        while let Some(position) = place {
            let branch = &self.outline.branches[position];
            if conditions.len() == MAX_COUNT || branch.condition.len() > MAX_COUNT {
                return None;
            }
            let condition = self.condition_of(branch)?;
            conditions.push(if branch.holds { condition } else { condition.unary(Unary::Not) });
            place = branch.outer;
        }
        Some(Term::fold(Binary::And, conditions, Value::Bool(true)))
    }

    fn condition_of(&self, branch: &Branch) -> Option<Term> {
        let words: Vec<_> = branch.condition.iter().map(String::as_str).collect();
        match words[..] {
            ["defined", name] if branch.is_a_guard && !self.is_set_from_outside(name) => {
                Some(Term::constant(Value::Bool(false)))
            }
            _ => self.condition(&words),
        }
    }

    /// Reads comparisons of integers and parameters, joined by `&&`, `||` and `!`.
    fn condition(&self, words: &[&str]) -> Option<Term> {
        let words = tokens::unwrapped(words);
        for (symbol, operator) in [("||", Binary::Or), ("&&", Binary::And)] {
            let parts = tokens::split(words, symbol);
            if parts.len() > 1 {
                let terms: Option<Vec<_>> = parts.iter().map(|part| self.condition(part)).collect();
                return Some(Term::fold(operator, terms?, Value::Bool(true)));
            }
        }
        match words {
            ["defined", name] | ["defined", "(", name, ")"] => {
                self.is_a_macro(name).then(|| Term::constant(Value::Bool(true)))
            }
            ["!", operand @ ..]
                if operand.len() == 1 || operand[..].starts_with(&["defined"]) || is_bracketed(operand) =>
            {
                Some(self.condition(operand)?.unary(Unary::Not))
            }
            [left, symbol, right] => {
                let (_, operator) = COMPARISONS.iter().find(|(known, _)| known == symbol)?;
                Some(self.integer(left)?.binary(*operator, self.integer(right)?))
            }
            [only] => self.integer(only),
            _ => None,
        }
    }

    fn integer(&self, word: &str) -> Option<Term> {
        if let Some(position) = self.parameter(word) {
            let is_whole = self.kernel.parameters[position].values.iter().all(|value| value.as_whole().is_some());
            return is_whole.then(|| parameter_term(position));
        }
        let derived = self.kernel.derived.iter().find(|derived| derived.name == word);
        let known = derived.and_then(|derived| derived.term.as_constant()?.as_whole());
        Some(Term::constant(Value::Int(known.or(tokens::integer(word).map(i128::from))?)))
    }

    fn definitions(&self, name: &str) -> &[Definition] {
        self.outline.definitions.get(name).map_or(&[], Vec::as_slice)
    }

    fn parameter(&self, name: &str) -> Option<usize> {
        self.kernel.parameters.iter().position(|parameter| parameter.name == name)
    }

    fn is_a_macro(&self, name: &str) -> bool {
        self.parameter(name).is_some() || self.kernel.derived.iter().any(|derived| derived.name == name)
    }

    /// Whether the model, or perhaps one of its compiler options, defines `name`.
    fn is_set_from_outside(&self, name: &str) -> bool {
        let mut words = self.kernel.options.iter().flat_map(|option| option.split([' ', '=']));
        let of_any_step = self.kernel.all_derived().any(|derived| derived.name == name);
        self.is_a_macro(name) || of_any_step || words.any(|word| word.strip_prefix("-D").unwrap_or(word) == name)
    }
}

fn names_constant(word: &str) -> bool {
    word == "__constant" || word == "constant"
}

fn is_bracketed(words: &[&str]) -> bool {
    words.first() == Some(&"(") && after_brackets(words).is_empty()
}

fn parameter_term(position: usize) -> Term {
    Term::variable(Variable::Parameter(position))
}

fn any(terms: impl IntoIterator<Item = Term>) -> Term {
    Term::fold(Binary::Or, terms, Value::Bool(false))
}
