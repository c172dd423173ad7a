// Which model a name such as "sonnet" means. A conversation never moves to another provider.
export interface Model {
  id: string;
  provider?: string;
}

// "claude-3-5-sonnet-20241022" and "claude-sonnet-3.5" are both 3.5. Of two such, the one without a date counts.
function versionOf({ id }: Model): number[] {
  const [, major = "0", minor = "0"] = /(?<![\dv])(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)/.exec(id) ?? [];
  return [Number(major), Number(minor), -id.length];
}

function byAge(one: Model, other: Model): number {
  const others = versionOf(other);
  return versionOf(one).map((number, at) => number - others[at]).find(Boolean) ?? 0;
}

// The provider's model of exactly that id, or else its newest that has the name in its id.
export function modelNamed<Found extends Model>(name: string, models: Found[], provider?: string): Found | undefined {
  const bare = name.trim().toLowerCase().replace(/\[\w+\]$/, "").replace(`${provider}/`, "");
  const own = models.filter(each => provider !== undefined && each.provider === provider);
  const family = own.filter(each => bare && each.id.toLowerCase().includes(bare));
  return family.find(each => each.id.toLowerCase() === bare) ?? family.toSorted(byAge).at(-1);
}

export function noSuchModel(name: string): string {
  return `a hook chose the model ${JSON.stringify(name)}, and this conversation's provider has none of that name.`;
}
