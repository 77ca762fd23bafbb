//! From a seed to a story: a configuration, then rounds of edits to it.

use super::model::{self, Block, FOLDERS, Failure, Id, Kind, Link, Module, Repetition, Resource};

const ROUNDS: usize = 4;

pub struct Round {
    pub files: Vec<(String, String)>,
    pub manifest: String,
    pub flags: Vec<String>,
}

pub fn story(seed: u64) -> Vec<Round> {
    let mut author = Author { dice: Dice(seed), modules: Default::default(), next_id: 0 };
    for (folder, most) in [(0, 4), (1, 2), (2, 2)] {
        for _ in 0..2 + author.dice.below(most) {
            author.add_block(folder, author.modules[folder].blocks.len());
        }
        author.modules[folder].output_uses = author.dice.links(&author.modules[folder].blocks);
    }
    (0..ROUNDS)
        .map(|round| {
            if round > 0 {
                author.edit();
            }
            Round {
                flags: if round > 0 { author.flags(round == ROUNDS - 1) } else { Vec::new() },
                manifest: model::manifest(&author.modules),
                files: author
                    .modules
                    .iter()
                    .enumerate()
                    .map(|(folder, module)| {
                        (
                            format!("{}/main.tf", FOLDERS[folder]).replace("./", ""),
                            module.text(folder),
                        )
                    })
                    .collect(),
            }
        })
        .collect()
}

/// SplitMix64, so that a seed means the same story whatever the versions of our dependencies.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn perhaps_one_of(&mut self, chance: usize, blocks: &[Block]) -> Option<Id> {
        (!blocks.is_empty() && self.percent(chance)).then(|| blocks[self.below(blocks.len())].id)
    }

    fn links(&mut self, blocks: &[Block]) -> Vec<Link> {
        let link = |dice: &mut Self| match dice.perhaps_one_of(75, blocks) {
            Some(id) => {
                Link::Block(id, dice.pick(&["id", "id", "output.revision", "input.revision"]))
            }
            None => Link::Variable,
        };
        (0..self.pick(&[0, 1, 1, 1, 2])).map(|_| link(self)).collect()
    }

    fn repetition(&mut self) -> Repetition {
        match self.below(5) {
            0 => Repetition::Count(self.pick(&[0, 1, 2, 2, 3])),
            1 => Repetition::ForEach(
                ["p", "q", "r"].into_iter().filter(|_| self.percent(55)).collect(),
            ),
            _ => Repetition::Single,
        }
    }
}

struct Author {
    dice: Dice,
    modules: [Module; 3],
    next_id: Id,
}

impl Author {
    fn add_block(&mut self, folder: usize, place: usize) {
        let (dice, blocks) = (&mut self.dice, &mut self.modules[folder].blocks);
        let earlier = &blocks[..place];
        let kind = match dice.below(10) {
            0 | 1 if folder + 1 < FOLDERS.len() => {
                Kind::Call(folder + 1 + dice.below(FOLDERS.len() - folder - 1))
            }
            2 => Kind::Local,
            _ => Kind::Resource(Resource {
                replaced_with: if dice.percent(40) { dice.links(earlier) } else { Vec::new() },
                triggered_by: dice.perhaps_one_of(10, earlier),
                create_before_destroy: dice.percent(25),
                ignores_input: dice.percent(5),
                failure: dice.percent(3).then_some(Failure::Create),
                ..Resource::default()
            }),
        };
        self.next_id += 1;
        let block = Block {
            id: self.next_id,
            renames: 0,
            repetition: dice.repetition(),
            uses: dice.links(earlier),
            depends_on: dice.perhaps_one_of(20, earlier),
            kind,
        };
        blocks.insert(place, block);
    }

    fn edit(&mut self) {
        for module in &mut self.modules {
            module.moves.clear();
            for block in &mut module.blocks {
                if let Kind::Resource(resource) = &mut block.kind {
                    // A postcondition that is left in place would stop every later plan.
                    resource.failure.take_if(|it| {
                        matches!(it, Failure::Postcondition) || self.dice.percent(70)
                    });
                }
            }
        }
        for _ in 0..2 + self.dice.below(4) {
            let folder = self.dice.pick(&[0, 0, 0, 1, 2]);
            let size = self.modules[folder].blocks.len();
            if size == 0 || self.dice.percent(10) {
                let place = self.dice.below(size + 1);
                self.add_block(folder, place);
            } else {
                let place = self.dice.below(size);
                self.edit_block(folder, place);
            }
        }
    }

    fn edit_block(&mut self, folder: usize, place: usize) {
        let (dice, module) = (&mut self.dice, &mut self.modules[folder]);
        let (earlier, later) = module.blocks.split_at_mut(place);
        let block = &mut later[0];
        match (dice.below(20), &mut block.kind) {
            (0..=4, Kind::Resource(resource)) => resource.generation += 1,
            (5..=6, Kind::Resource(resource)) => resource.revision += 1,
            (7..=8, Kind::Resource(resource)) => {
                resource.create_before_destroy ^= true;
                resource.generation += dice.below(2);
            }
            (9..=10, Kind::Resource(resource)) => {
                use Failure::*;
                resource.failure =
                    Some(dice.pick(&[Create, CreateFirstInstance, Destroy, Postcondition]));
                resource.generation += 1;
            }
            (11..=12, _) => drop(module.blocks.remove(place)),
            (13, Kind::Resource(_) | Kind::Call(_)) => {
                let from = block.address();
                block.renames += 1;
                module.moves.push((from, block.address()));
            }
            (14..=15, _) => {
                // Moved to the end, the block can depend on those that depended on it.
                let mut block = module.blocks.remove(place);
                block.uses = dice.links(&module.blocks);
                module.blocks.push(block);
            }
            (16..=17, _) => {
                block.uses = dice.links(earlier);
                block.depends_on = dice.perhaps_one_of(30, earlier);
            }
            _ => block.repetition = dice.repetition(),
        }
    }

    fn flags(&mut self, is_last: bool) -> Vec<String> {
        let mut flags = Vec::new();
        let destroys = is_last && self.dice.percent(35);
        if destroys {
            flags.push("-destroy".to_owned());
        }
        let blocks = &self.modules[0].blocks;
        let chosen = self.dice.perhaps_one_of(20, blocks);
        if let Some(block) =
            blocks.iter().find(|it| Some(it.id) == chosen && !matches!(it.kind, Kind::Local))
        {
            flags.push(match (self.dice.below(3), &block.kind, block.first_key()) {
                (0, Kind::Resource(_), Some(key)) if !destroys => {
                    format!("-replace={}{key}", block.address())
                }
                (1, ..) => format!("-exclude={}", block.address()),
                _ => format!("-target={}", block.address()),
            });
        }
        flags
    }
}
