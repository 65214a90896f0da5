# Turns a web server's log into a report: sessions per visitor, page statistics and search terms.
use strict;
use warnings;
use Data::Dumper;
use Digest::MD5 qw(md5_hex);

my $log = do { local $/; <> };
my (%visitors, %pages, %terms);
for my $line (split /\n/, $log) {
    my ($host, $time, $method, $url, $status, $bytes, $agent) =
        $line =~ /^(\S+) \[(\d+)\] "(\w+) (\S+)" (\d+) (\d+) "([^"]*)"$/ or die "bad line: $line";
    my ($path, $query) = split /\?/, $url, 2;
    my %parameters = map { split /=/, $_, 2 } split /&/, $query // '';
    push @{ $visitors{$host} },
        { time => $time, path => $path, status => $status, parameters => \%parameters };
    $pages{$path}{hits}++;
    $pages{$path}{bytes} += $bytes;
    $pages{$path}{agents}{$agent}++;
    $terms{ ucfirst lc $_ } .= "$host " for split /\+/, $parameters{q} // '';
}
undef $log;

my $report = '';
for my $host (sort keys %visitors) {
    my @sessions;
    for my $hit (@{ delete $visitors{$host} }) {
        push @sessions, [] if !@sessions || $hit->{time} - $sessions[-1][-1]{time} > 1800;
        push @{ $sessions[-1] }, $hit;
    }
    $report .= "<h2>$host</h2>\n";
    $report .= '<p>' . join(' > ', map { "$_->{path} ($_->{status})" } @$_) . "</p>\n"
        for @sessions;
}
for my $term (sort { length $terms{$b} <=> length $terms{$a} || $a cmp $b } keys %terms) {
    my %seen;
    $report .= sprintf "<li>%s: %s</li>\n", $term, join ', ', grep { !$seen{$_}++ } split ' ',
        $terms{$term};
}
$Data::Dumper::Sortkeys = 1;
$report .= Dumper(\%pages);
(my $plain = $report) =~ s/<\/?\w+>//g;
print length($report), ' ', md5_hex($report), ' ', md5_hex($plain), "\n";
