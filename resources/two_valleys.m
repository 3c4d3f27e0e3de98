function mpc = two_valleys
% TWO_VALLEYS  A made-up network of 15 buses, for trying sevgui. It describes no real grid.
%
% Area 1, the upper valley, has two hydro plants and the tie to the rest of the country (the slack, bus 1).
% A 400 kV corridor takes its surplus to area 2, the lower valley, where a 220 kV ring supplies the towns.
% There, a thermal plant of two units, a synchronous condenser and two capacitor banks hold the voltage.
% The wind farm at the pass runs only with a profile, such as two_valleys_profile.csv.

mpc.version = '2';
mpc.baseMVA = 100;

%   bus type   Pd   Qd  Gs   Bs area Vm Va  kV zone Vmax Vmin
mpc.bus = [
      1    3    0    0   0    0    1  1  0 400    1  1.1  0.9;   % tie
      2    1  180   45   0    0    1  1  0 400    1  1.1  0.9;
      3    1  120   30   0    0    1  1  0 400    1  1.1  0.9;
      4    1   90   25   0    0    1  1  0 400    1  1.1  0.9;   % pass
      5    1    0    0   0    0    2  1  0 400    1  1.1  0.9;
      6    1    0    0   0    0    2  1  0 400    1  1.1  0.9;
      7    1  260   80   0    0    2  1  0 220    1  1.1  0.9;
      8    1  340  110   0  120    2  1  0 220    1  1.1  0.9;   % city
      9    1  210   70   0   80    2  1  0 220    1  1.1  0.9;
     10    1  240   75   0    0    2  1  0 220    1  1.1  0.9;
     11    1  160   55   0    0    2  1  0 220    1  1.1  0.9;
     12    2    0    0   0    0    1  1  0  18    1  1.1  0.9;   % hydro
     13    2    0    0   0    0    1  1  0  18    1  1.1  0.9;   % hydro
     14    2    0    0   0    0    2  1  0  20    1  1.1  0.9;   % thermal
     15    2    0    0   0    0    2  1  0  15    1  1.1  0.9;   % condenser
];

%   bus   Pg Qg Qmax Qmin   Vg mBase status Pmax Pmin
mpc.gen = [
      1  410  0  900 -900 1.03  2000      1 2000    0;
     12  480  0  260 -150 1.03   650      1  600    0;
     13  380  0  210 -120 1.03   520      1  480    0;
     14  180  0  130  -60 1.04   260      1  230    0;
     14  180  0  130  -60 1.04   260      1  230    0;
     15    0  0  120  -60 1.02   120      1    0    0;
      4    0  0    0    0 1.00   250      0  250    0;
];

mpc.bus_name = {
    'Tie'; 'Upper West'; 'Upper East'; 'Pass'; 'Gorge'; 'Plain'; 'Mill Town'; 'City'; 'Harbour'; 'Market Town';
    'Works'; 'West Dam'; 'East Dam'; 'Thermal'; 'Condenser';
};

mpc.gen_name = {'Import'; 'West Hydro'; 'East Hydro'; 'Thermal A'; 'Thermal B'; 'Condenser'; 'Pass Wind'};

%  from  to      r      x     b rateA rateB rateC ratio angle status angmin angmax
mpc.branch = [
      1   2 0.0012 0.0140  0.30   500   580     0     0     0      1   -360    360;
      1   3 0.0016 0.0190  0.36   500   580     0     0     0      1   -360    360;
      2   3 0.0014 0.0160  0.30   500   580     0     0     0      1   -360    360;
      2   4 0.0018 0.0210  0.42   700   800     0     0     0      1   -360    360;
      3   4 0.0021 0.0240  0.48   700   800     0     0     0      1   -360    360;
      4   5 0.0030 0.0340  0.50   600   690     0     0     0      1   -360    360;
      4   5 0.0030 0.0340  0.50   600   690     0     0     0      1   -360    360;
      3   6 0.0046 0.0520  0.80   600   690     0     0     0      1   -360    360;
      5   6 0.0011 0.0130  0.22   500   580     0     0     0      1   -360    360;
      7   8 0.0030 0.0220  0.04   340   390     0     0     0      1   -360    360;
      7  11 0.0052 0.0380  0.07   250   290     0     0     0      1   -360    360;
      8   9 0.0041 0.0300  0.06   250   290     0     0     0      1   -360    360;
      9  10 0.0036 0.0270  0.05   300   340     0     0     0      1   -360    360;
     10  11 0.0060 0.0440  0.08   250   290     0     0     0      1   -360    360;
      8  11 0.0048 0.0350  0.06   260   290     0     0     0      1   -360    360;
      5   7 0.0004 0.0260     0   380   420     0  0.99     0      1   -360    360;
      5   7 0.0004 0.0260     0   380   420     0  0.99     0      1   -360    360;
      6  10 0.0003 0.0200     0   550   630     0  0.99     0      1   -360    360;
      2  12 0.0003 0.0210     0   700   800     0  1.02     0      1   -360    360;
      3  13 0.0004 0.0260     0   560   640     0  1.02     0      1   -360    360;
     11  14 0.0004 0.0250     0   520   600     0  1.01     0      1   -360    360;
      9  15 0.0010 0.0800     0   130   150     0  1.00     0      1   -360    360;
];
