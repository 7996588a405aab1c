//! Task graphs in Graphviz's DOT, as daggen, SimGrid and Pegasus write them.
//!
//! A node's `size` is its work in floating-point operations, and an edge's is its data in bytes.

mod tokens;

use std::ops::Range;

use tokens::{Token, Tokens};

use super::place::{Flaws, Place, number};
use super::{Format, Submission};
use crate::limits::{MAX_EDGES, MAX_NESTING};
use crate::source::Source;
use crate::units::Bytes;
use crate::workflow::{BuildError, Builder, Vertex, VertexId};
use crate::{Error, Result};

/// The speed that turns work into runtime. It is that of the hosts in SimGrid's examples.
const REFERENCE_FLOPS: f64 = 1e9;

/// SimGrid's names for the ends of a graph. Without a size they are not tasks.
const ENDS: [&str; 2] = ["root", "end"];

pub(crate) fn is_dot(source: &Source) -> bool {
    header(&mut Tokens::new(source.text())).is_some()
}

/// Reads up to the first `{`, and says whether the graph is directed.
fn header(tokens: &mut Tokens) -> Option<bool> {
    let mut kind = tokens.next().ok()?;
    if kind.is_keyword("strict") {
        kind = tokens.next().ok()?;
    }
    let directed = kind.is_keyword("digraph");
    let opens = tokens.eat("{") || tokens.id().is_ok() && tokens.eat("{");
    (opens && (directed || kind.is_keyword("graph"))).then_some(directed)
}

pub(crate) fn read(source: &Source) -> Result<Submission> {
    let mut parser = Parser {
        source,
        tokens: Tokens::new(source.text()),
        builder: Builder::new(),
        nodes: Vec::new(),
        mentioned: Vec::new(),
        block: Block::default(),
        outer_blocks: Vec::new(),
    };
    parser.graph().map_err(|cause| parser.place().error(source, cause))?;
    parser.finish()
}

struct Node {
    id: VertexId,
    place: Place,
    flops: Option<f64>,
}

/// The graph, or a subgraph in braces.
#[derive(Default)]
struct Block {
    node_size: Option<f64>,
    edge_size: Option<f64>,
    /// Where the block starts in [`Parser::mentioned`].
    start: usize,
    /// The ends of the edges in the statement so far, as parts of [`Parser::mentioned`].
    chain: Vec<Range<usize>>,
    after_arrow: bool,
}

struct Parser<'a> {
    source: &'a Source,
    tokens: Tokens<'a>,
    builder: Builder,
    /// In the order of their ids.
    nodes: Vec<Node>,
    /// The nodes named in the current outermost statement.
    mentioned: Vec<VertexId>,
    block: Block,
    outer_blocks: Vec<Block>,
}

impl Parser<'_> {
    fn place(&self) -> Place {
        Place::of(self.tokens.here, self.source)
    }

    fn graph(&mut self) -> Result<(), String> {
        if header(&mut self.tokens) != Some(true) {
            return Err("a workflow must be a `digraph`, so that its edges have a direction".into());
        }
        loop {
            let token = self.tokens.next()?;
            match token {
                Token::Sign('{') => self.open()?,
                _ if token.is_keyword("subgraph") => self.subgraph()?,
                Token::Sign(';' | ',') if !self.block.after_arrow => {}
                Token::Sign('}') if !self.block.after_arrow => {
                    let Some(outer) = self.outer_blocks.pop() else { return Ok(()) };
                    let inner = std::mem::replace(&mut self.block, outer);
                    self.operand(inner.start, None)?;
                }
                _ if token.is_keyword("node") => {
                    self.block.node_size = self.size()?.or(self.block.node_size);
                }
                _ if token.is_keyword("edge") => {
                    self.block.edge_size = self.size()?.or(self.block.edge_size);
                }
                _ if token.is_keyword("graph") => _ = self.attribute_lists()?,
                Token::Word(_) | Token::Quoted(_) if self.tokens.eat("=") => {
                    _ = self.tokens.id()?
                }
                Token::Word(name) => self.node(name)?,
                Token::Quoted(name) => self.node(&name)?,
                other => return Err(format!("expected a node or `}}`, found {other}")),
            }
        }
    }

    fn subgraph(&mut self) -> Result<(), String> {
        if self.tokens.eat("{") || self.tokens.id().is_ok() && self.tokens.eat("{") {
            return self.open();
        }
        Err("expected `{` after `subgraph`".into())
    }

    fn open(&mut self) -> Result<(), String> {
        if self.outer_blocks.len() == MAX_NESTING {
            return Err(format!("subgraphs nest deeper than the limit of {MAX_NESTING}"));
        }
        let Block { node_size, edge_size, .. } = self.block;
        let inner = Block { node_size, edge_size, start: self.mentioned.len(), ..Block::default() };
        self.outer_blocks.push(std::mem::replace(&mut self.block, inner));
        Ok(())
    }

    fn node(&mut self, name: &str) -> Result<(), String> {
        let id = match self.builder.find(name) {
            Some(id) => id,
            None if name.is_empty() => return Err("a node has no name".into()),
            None => {
                let id = self.builder.add(name, Vertex::TASK).map_err(|why| why.to_string())?;
                self.nodes.push(Node { id, place: self.place(), flops: self.block.node_size });
                id
            }
        };
        while self.tokens.eat(":") {
            self.tokens.id()?;
        }
        self.mentioned.push(id);
        self.operand(self.mentioned.len() - 1, Some(id))
    }

    /// Goes on after a node or a subgraph, and ends the statement unless an arrow follows.
    fn operand(&mut self, start: usize, node: Option<VertexId>) -> Result<(), String> {
        self.block.chain.push(start..self.mentioned.len());
        self.block.after_arrow = self.tokens.eat("->");
        if self.block.after_arrow {
            return Ok(());
        }
        let (size, chain) = (self.size()?, std::mem::take(&mut self.block.chain));
        if let (Some(id), Some(_), 1) = (node, size, chain.len()) {
            let at = self.nodes.partition_point(|node| node.id < id);
            self.nodes[at].flops = size;
        }
        // SimGrid writes -1 for a dependency without data.
        let bytes = Bytes(size.or(self.block.edge_size).unwrap_or(0.0) as u64);
        for ends in chain.windows(2) {
            self.connect(&ends[0], &ends[1], bytes).map_err(|why| why.to_string())?;
        }
        if self.outer_blocks.is_empty() {
            self.mentioned.clear();
        }
        Ok(())
    }

    fn connect(
        &mut self,
        parents: &Range<usize>,
        children: &Range<usize>,
        bytes: Bytes,
    ) -> Result<(), BuildError> {
        let [parents, children] = [parents, children].map(|range| {
            let mut nodes = self.mentioned[range.clone()].to_vec();
            nodes.sort_unstable();
            nodes.dedup();
            nodes
        });
        if bytes.0 == 0 {
            return self.builder.connect(&parents, &children);
        }
        if parents.len() * children.len() > MAX_EDGES {
            return Err(BuildError::TooManyEdges);
        }
        let mut pairs = parents.iter().flat_map(|&p| children.iter().map(move |&c| (p, c)));
        pairs.try_for_each(|(parent, child)| self.builder.transfer(parent, child, bytes))
    }

    fn size(&mut self) -> Result<Option<f64>, String> {
        self.attribute_lists()?.map(|size| number("size", &size)).transpose()
    }

    /// Reads any `[name=value, ...]` lists, and gives the value of `size`.
    fn attribute_lists(&mut self) -> Result<Option<String>, String> {
        let mut size = None;
        while self.tokens.eat("[") {
            while !self.tokens.eat("]") {
                let name = self.tokens.id()?;
                let value = self.tokens.eat("=").then(|| self.tokens.id()).transpose()?;
                if name == "size" {
                    size = value.map(String::from);
                }
                _ = self.tokens.eat(",") || self.tokens.eat(";");
            }
        }
        Ok(size)
    }

    fn finish(self) -> Result<Submission> {
        let Self { source, mut builder, nodes, .. } = self;
        let has_sizes = nodes.iter().any(|node| node.flops.is_some());
        let mut flaws = Flaws::default();
        for &Node { id, place, flops } in &nodes {
            if has_sizes && flops.is_none() && ENDS.contains(&builder.name(id)) {
                *builder.vertex_mut(id) = Vertex::JOINT;
            } else {
                let seconds = flops.map(|flops| flops / REFERENCE_FLOPS);
                builder.vertex_mut(id).runtime = flaws.runtime(seconds, place);
            }
        }
        let workflow = builder.build().map_err(|why| match &why {
            BuildError::Cycle(cycle) => {
                nodes[nodes.partition_point(|node| node.id < cycle[0].0)].place.error(source, why)
            }
            _ => Error::in_file(source.path(), why),
        })?;
        let warnings = flaws.warnings(source);
        Ok(Submission { warnings, ..Submission::of(source.path(), Format::Dot, workflow) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seconds_of;

    fn read_text(text: &str) -> Result<Submission> {
        read(&Source::from_text("w.dot", text))
    }

    #[test]
    fn sizes_become_runtimes_and_transfers() {
        let text = "// daggen\ndigraph G {\n size=\"8,10\"\n 1 [size=\"2e9\", alpha=\"0.1\"]\n\
                    1 -> 2 [size =\"512\"]\n 2 [size=500000000]; root->1; 2->end [size=-1]\n}";
        let workflow = read_text(text).unwrap().workflow.unwrap();
        assert_eq!(seconds_of(&workflow), [2.0, 0.5, 0.0, 0.0]);
        assert_eq!(workflow.inputs(1).collect::<Vec<_>>(), [(0, Bytes(512))]);
        assert_eq!(workflow.task_count(), 2);
    }

    #[test]
    fn an_edge_to_a_subgraph_reaches_each_of_its_nodes() {
        let text = r#"strict digraph { node [size=1e9] /* -> */
            a:out:s -> subgraph s { node [size=3e9] b; "c" + "\"" [label=<<b>x</b>>] } -> d }"#;
        let workflow = read_text(text).unwrap().workflow.unwrap();
        assert_eq!(workflow.name(2), "c\"");
        assert_eq!((workflow.children(0), workflow.parents(3)), (&[1, 2][..], &[1, 2][..]));
        assert_eq!(seconds_of(&workflow), [1.0, 3.0, 3.0, 1.0]);
    }

    #[test]
    fn faults_are_named_with_their_line() {
        for (text, message) in [
            ("digraph {\na -> b\n", "w.dot:3: expected a node or `}`, found the end of the file"),
            ("digraph {\na -> }", "w.dot:2: expected a node or `}`, found '}'"),
            ("digraph {\na [size=big] }", "w.dot:2: size is \"big\", which is not a number"),
            ("digraph {\na->b->a }", "w.dot:2: the dependencies form a cycle: a -> b -> a"),
        ] {
            assert_eq!(read_text(text).unwrap_err().to_string(), message);
        }
        assert!(read_text("graph { a -- b }").unwrap_err().cause().contains("`digraph`"));
    }
}
