#!/usr/bin/env bash
# Builds build/demo.apk and the library's AAR with the Android Gradle Plugin, runs the core and app
# tests, and builds a minified app against the AAR.
# Needs Debian 12 on x86-64, micromamba, Maven, and this package in the Python on PATH.
set -euo pipefail
cd "$(dirname "$0")"
source ../.ci/tools.sh

gradle=$(sed -n 's/.*gradle-\(.*\)-bin.zip/\1/p' gradle/wrapper/gradle-wrapper.properties)
java=$CACHE/gradle-$gradle
[ -x "$java/bin/gradle" ] || micromamba create -qy -p "$java" -c conda-forge "gradle=$gradle" openjdk=21
export JAVA_HOME=$java/lib/jvm GRADLE_USER_HOME=$CACHE/gradle-home ANDROID_HOME=$CACHE/android-sdk
export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:-} -Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts -XX:TieredStopAtLevel=1"
recipe=$(cat check/make_sdk.sh check/Signatures.java | cksum)
if [ "$(cat "$ANDROID_HOME/.complete" 2>/dev/null)" != "$recipe" ]; then
    check/make_sdk.sh "$ANDROID_HOME"
    echo "$recipe" >"$ANDROID_HOME/.complete"
fi
unpack_debs apk-tools amd64 bookworm apksigner

(cd .. && python -m android_demo.check.write_inputs android_demo/build/expected)
litert=$(python -c 'import ai_edge_litert; print(ai_edge_litert.__path__[0])')/libLiteRt.so

# Both builds share one daemon, and a Maven repository of their own.
build=("$java/bin/gradle" --console=plain -Pandroid.builder.sdkDownload=false "-Dmaven.repo.local=$PWD/build/maven")
trap '"$java/bin/gradle" --stop -q' EXIT
rm -rf build/maven
"${build[@]}" -Plitert="$litert" :app:assembleDebug publishToMavenLocal :core:test :app:testDebugUnitTest
version=$(sed -n 's/^version = "\(.*\)"/\1/p' ../pyproject.toml)
"${build[@]}" -p check/consumer -PhetganEdge="$version" :app:assembleRelease

cp app/build/outputs/apk/debug/app-debug.apk build/demo.apk
"$JAVA_HOME/bin/java" -cp "$CACHE/apk-tools/usr/share/java/*:/usr/share/java/apksig.jar" \
    com.android.apksigner.ApkSignerTool verify --verbose build/demo.apk | grep '^Verifie'
minified=check/consumer/app/build/outputs/apk/release/app-release-unsigned.apk
python check/check_apk.py build/demo.apk
python check/check_apk.py $minified
python check/check_keep_rules.py $minified
