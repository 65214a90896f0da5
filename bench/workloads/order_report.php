<?php
// Loads orders into objects, groups and indexes them, and takes them through several formats.

final class Item
{
    public function __construct(public string $product, public int $quantity, public int $price)
    {
    }
}

final class Order
{
    public array $items;
    public array $words;

    public function __construct(public array $fields)
    {
        $this->items = array_map(fn($item) => new Item(...$item), $fields['items']);
        $this->words = preg_split('/\s+/', $fields['note']);
    }

    public function total(): int
    {
        return array_sum(array_map(fn($item) => $item->quantity * $item->price, $this->items));
    }

    public function html(): string
    {
        $cells = array_map(fn($item) => sprintf('<td>%s &times; %d</td>', $item->product, $item->quantity), $this->items);
        return '<tr><th>' . htmlspecialchars($this->fields['customer']) . '</th>' . implode('', $cells)
            . '<td>' . wordwrap(ucwords($this->fields['note']), 40, '<br>') . "</td></tr>\n";
    }
}

ini_set('memory_limit', '-1');
$text = file_get_contents($argv[1]);
for ($pass = 0; $pass < 3; $pass++) {
    $orders = array_map(fn($fields) => new Order($fields), json_decode($text, true));
    $cities = $index = [];
    foreach ($orders as $order) {
        $cities[$order->fields['city']][] = $order;
        foreach (array_unique($order->words) as $word) {
            $index[$word][] = $order->fields['id'];
        }
    }
    ksort($cities);
    $page = '';
    foreach ($cities as $city => $group) {
        $group = unserialize(serialize($group));
        usort($group, fn($a, $b) => $b->total() <=> $a->total());
        $page .= "<h2>$city</h2>\n" . implode('', array_map(fn($order) => $order->html(), $group));
    }
    echo count($index), ' ', md5($page), ' ', md5(json_encode($index)), "\n";
}
