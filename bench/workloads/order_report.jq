# Regroups orders by city and by product, counts words, and takes the result through text and back.
def total: map(.quantity * .price) | add;

{
  cities: (group_by(.city) | map({
    city: .[0].city,
    revenue: (map(.items | total) | add),
    customers: (map(.customer) | unique),
    tags: (map(.tags[]) | unique | join(","))
  })),
  products: ([.[] | .id as $id | .items[] | . + {order: $id}] | group_by(.product)
    | map({key: .[0].product, value: {orders: map(.order), revenue: total}}) | from_entries),
  words: (map(.note | split(" ")[]) | group_by(.) | map({word: .[0], count: length})),
  table: (map([.id, .customer, .city, .note] | @csv))
}
| tojson | fromjson
